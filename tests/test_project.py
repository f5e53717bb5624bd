"""The code keeps to what its platforms have, and the docs match it."""

import re
import runpy
from pathlib import Path

ROOT = Path(__file__).parents[1]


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


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_links_between_pages_lead_somewhere():
    links = [
        (page.parent / (path or page.name), anchor)
        for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]
        for path, anchor in re.findall(r"]\(([^):#]*)#?([^):]*)\)", page.read_text(encoding="utf-8"))
    ]
    assert links and not [target for target, _ in links if not target.exists()]
    assert not [(target.name, anchor) for target, anchor in links if anchor and anchor not in anchors(target)]


def test_the_benchmarks_peers_use_none_of_our_code():
    peers = list((ROOT / "benchmarks/peers").glob("*.py"))
    ours = re.compile(r"^\s*(from|import) (diastrata|study)\b", re.MULTILINE)
    assert peers and not [path.name for path in peers if ours.search(path.read_text(encoding="utf-8"))]
