"""The layers import only downwards, and the docs match the code."""

import ast
import re
import runpy
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PLAIN = {"errors", "variables", "settings", "tables"}
# Each layer, what of ours it may import besides the plain declarations, and the libraries that it may not.
LAYERS = {
    "variables": (set(), {"pandas", "pyspark", "mlflow"}),
    "tables": (set(), {"pandas", "pyspark", "mlflow"}),
    "methods": (set(), {"pyspark", "mlflow", "fsspec"}),
    "sources": ({"files", "methods"}, {"mlflow"}),
    "cohort": ({"methods", "sources"}, {"mlflow"}),
    "report": ({"methods", "sources"}, {"pyspark", "mlflow"}),
    "runtime": ({"files", "methods", "scoring", "sources"}, set()),
}


def imports(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from ([*node.module.split("."), alias.name] for alias in node.names)


@pytest.mark.parametrize("layer", LAYERS)
def test_a_layer_imports_only_what_it_may(layer):
    ours, banned = LAYERS[layer]
    wrong = [
        f"{path.name}: {'.'.join(parts)}"
        for path in (ROOT / "lib/diastrata" / layer).rglob("*.py")
        for parts in imports(path)
        if parts[0] in banned
        or (parts[0] == "diastrata" and parts[1] not in {layer, "__version__", *PLAIN, *ours})
    ]
    assert not wrong


def test_nothing_needs_more_than_spark_connect_has():
    classic = re.compile(r"\.(sparkContext|rdd|_jvm|cache\(\)|persist\(|checkpoint\()")
    assert not [
        path.name for path in (ROOT / "lib").rglob("*.py") if classic.search(path.read_text(encoding="utf-8"))
    ]


def test_the_reference_pages_are_current():
    for name, write in runpy.run_path(str(ROOT / "scripts/write_references.py"))["PAGES"].items():
        assert (ROOT / "docs" / name).read_text(encoding="utf-8") == write(), (
            "run scripts/write_references.py"
        )


def test_links_between_pages_lead_somewhere():
    pages = [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]
    links = [
        (page, link)
        for page in pages
        for link in re.findall(r"]\(([^):#]+)[)#]", page.read_text(encoding="utf-8"))
    ]
    assert links and not [(page.name, link) for page, link in links if not (page.parent / link).exists()]
