"""Input and output on SeaweedFS's S3 server. Every client is given its address and made-up keys."""

import json
import shutil
import subprocess

import pytest
from clinic_jobs import MODEL, configured, only_error, state, submit, write_batch
from servers import HOST, free_port, installed, started

from diastrata import files

pytestmark = [
    pytest.mark.platform,
    pytest.mark.skipif(not shutil.which("micromamba"), reason="SeaweedFS is installed with micromamba"),
]

KEY, SECRET = "test-key", "test-secret"


@pytest.fixture
def endpoint(tmp_path):
    def install(folder):
        subprocess.check_call(["micromamba", "create", "-qy", "-p", folder, "-c", "conda-forge", "seaweedfs"])

    user = {"name": "test", "credentials": [{"accessKey": KEY, "secretKey": SECRET}], "actions": ["Admin"]}
    (tmp_path / "s3.json").write_text(json.dumps({"identities": [user]}))
    (tmp_path / "weed").mkdir()
    services = ("master", "volume", "filer", "s3")
    ports = {f"{service}.{port}": free_port() for service in services for port in ("port", "port.grpc")}
    command = [
        installed("seaweedfs", install) / "bin/weed",
        "server",
        "-s3",
        f"-ip={HOST}",
        f"-ip.bind={HOST}",
    ]
    command += ["-master.telemetry=false", f"-dir={tmp_path}/weed", f"-s3.config={tmp_path}/s3.json"]
    command += ["-s3.port.iceberg=0", "-master.volumeSizeLimitMB=64", "-volume.max=20"]
    with started(*command, *(f"-{name}={port}" for name, port in ports.items()), port=ports["s3.port"]):
        yield f"http://{HOST}:{ports['s3.port']}"


def test_retraining_on_s3_and_one_line_for_each_thing_that_is_missing(endpoint, tmp_path, monkeypatch):
    import s3fs

    for name, value in {
        "AWS_ACCESS_KEY_ID": KEY,
        "AWS_SECRET_ACCESS_KEY": SECRET,
        "AWS_REGION": "us-east-1",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "FSSPEC_S3_ENDPOINT_URL": endpoint,
        "SPARK_CONF_DIR": str(tmp_path),
    }.items():
        monkeypatch.setenv(name, value)
    hadoop = {
        "endpoint": endpoint,
        "endpoint.region": "us-east-1",
        "path.style.access": "true",
        "aws.credentials.provider": "org.apache.hadoop.fs.s3a.SimpleAWSCredentialsProvider",
        "access.key": KEY,
        "secret.key": SECRET,
    }
    site = [f"spark.hadoop.fs.s3a.{key} {value}" for key, value in hadoop.items()]
    site.append(f"spark.jars.ivy {files.CACHE}/tests/ivy")
    (tmp_path / "spark-defaults.conf").write_text("\n".join(site))
    bucket = s3fs.S3FileSystem(key=KEY, secret=SECRET, endpoint_url=endpoint)
    bucket.mkdir("study")
    bucket.put_file(str(write_batch(tmp_path / "clinic.csv")), "study/clinic.csv")
    options = [
        *configured(tmp_path, tracking={"uri": f"sqlite:///{tmp_path}/mlflow.db"}),
        "--output=s3a://study/out",
    ]
    retrain = ["retrain", *options, "--input=s3a://study/clinic.csv"]

    refused = only_error(submit(*retrain, cwd=tmp_path, status=1, AWS_SECRET_ACCESS_KEY="mistyped"))
    assert "s3a://study/out" in refused
    advice = only_error(submit(*retrain, cwd=tmp_path, status=1)).split("`")[1].split()
    assert advice[:2] == ["--", "--packages"]
    assert submit(*retrain, *advice, cwd=tmp_path).endswith("Outcome: promoted\n")
    assert submit(*retrain, *advice, cwd=tmp_path).endswith("Outcome: nothing_to_do\n")
    found = state(*options, cwd=tmp_path)
    assert found["champions"][MODEL]["version"] == "1" and not found["locked"]
    assert bucket.find("study/out/tables/cohort/_delta_log")
