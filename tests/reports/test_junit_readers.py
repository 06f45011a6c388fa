"""The JUnit report, as stand-ins for GitLab's and Jenkins's parsers see it. Neither server takes part.

They follow lib/gitlab/ci/parsers/test/junit.rb, and SuiteResult.java and CaseResult.java of Jenkins's junit plugin.
"""

from datetime import datetime
from xml.etree import ElementTree

import pytest

from seatrial.record import JobRecord
from seatrial.reports.junit import junit_xml
from tests.history.runs import FIRST, case, run

JOB = JobRecord(id="4711", nodes=("g1", "g2"), seconds=1234.5, script="/runs/job.sh", logs=("/runs/job.log",))
CHANGES = "since 2026-03-02: numpy 1.26.4 -> 2.0.1"
DETAILS = {"evidence": ["\x1b[31mImportError\x00: <a> & ]]>"], "advice": "Pin numpy.", "rerun": "pytest -k imports"}


def gitlab_reads(xml):
    """Of cases with one name, the first. Of a result, its text and not its message. No property."""
    cases = {}
    for element in ElementTree.fromstring(xml).iterfind("testsuite/testcase"):
        results = [found for tag in ("failure", "error", "skipped") if (found := element.find(tag)) is not None]
        seen = (results[0].tag, results[0].text) if results else ("success", None)
        cases.setdefault((element.get("classname"), element.get("name")), seen)
    return cases


@pytest.fixture
def xml():
    root = case("test_imports", "tf-2.15@gpu", "abi-mismatch", jobs=[JOB], changes=CHANGES, speed=12.5, **DETAILS)
    return junit_xml(
        run(
            root,
            case("test_mnist", "tf-2.15@gpu", outcome="skipped", summary="same cause as test_imports", echo_of=root.id),
            case("test_imports", "tf-2.15@cpu", "never-started"),
            case("test_mnist", "tf-2.15@cpu", jobs=[JOB], speed=7),
        )
    )


def test_gitlab_gets_every_case_and_all_that_matters_in_its_text(xml):
    failed, skipped, unchecked, passed = gitlab_reads(xml).values()
    assert [failed[0], skipped[0], unchecked[0], passed[0]] == ["failure", "skipped", "error", "success"]
    assert failed[1].splitlines()[0] == "[abi-mismatch] it broke (job 4711 on g[1-2])"
    wanted = (
        CHANGES,
        "ImportError",
        "<a> & ]]>",
        "Pin numpy.",
        "speed: 12.5",
        JOB.script,
        *JOB.logs,
        "pytest -k imports",
    )
    assert [words for words in wanted if words not in failed[1]] == []
    assert "\x1b" not in failed[1]
    assert skipped[1] == "same cause as test_imports"
    assert unchecked[1].startswith("[never-started]")


def test_jenkins_gets_a_package_a_time_and_a_message_and_no_dot_of_a_version_splits_a_name(xml):
    [suite] = ElementTree.fromstring(xml)
    assert suite.find("error") is None, "Jenkins would add a case named <init>"
    assert datetime.fromisoformat(suite.get("timestamp")) == FIRST.replace(tzinfo=None)
    failed, *_, passed = suite.findall("testcase")
    assert failed.get("classname").rsplit(".", 1) == ["tests_site", "test_x"]
    assert (failed.get("name"), float(failed.get("time"))) == ("test_imports[tf-2.15@gpu]", 1234.5)
    assert failed.find("failure").get("message") == "[abi-mismatch] it broke (job 4711 on g[1-2])"
    # It drops properties unless told to keep them.
    assert "speed: 7 img/s" in passed.findtext("system-out")


def test_1000_failures_with_endless_logs_stay_within_gitlabs_sizes():
    """A file may have 30 MB, and a text node 10 MB."""
    evidence = ["<&>" * 4_000_000]
    xml = junit_xml(
        run(*(case(f"test_{n}", cause="unknown", evidence=evidence if n < 5 else ["&" * 40_000]) for n in range(1000)))
    )
    assert len(xml.encode()) < 10_000_000
    assert len(gitlab_reads(xml)) == 1000
