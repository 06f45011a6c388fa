"""A check does not turn green by going away, and a run of nothing stands for nothing."""

import os
from pathlib import Path

import pytest
import yaml
from click.testing import CliRunner

from seatrial.commands.compare import command as compare
from seatrial.history.absences import with_absences
from seatrial.history.recent_runs import RecentRuns
from seatrial.record import SWEEP_TESTS, JobRecord
from seatrial.run.failed_logs import MAX_LOG_BYTES, copy_failed_logs
from tests.history.runs import case, run
from tests.history.watched import BENCH, Watched, run_warnings

TEST_DATA = """
    def test_data():
        if "DATA" not in os.environ:
            pytest.skip("DATA is not set")
        assert os.environ["DATA"] == "good"
"""


@pytest.fixture
def site(admin):
    return Watched(admin)


@pytest.mark.slow
def test_a_red_check_stays_red_until_it_passes_or_leaves_the_site(site):
    file = site.write(TEST_DATA, "def check_other(): pass\ndef test_other(): pass")

    def night(*arguments, data="bad"):
        return site.run("--site-nightly", *arguments, env={"DATA": data})

    night().expect(1)
    assert site.news().startswith("red")
    dropped = night("-o", "python_functions=check_*").expect(0)
    assert site.news().startswith("red\n**Seatrial: 1 check still red")
    assert "had: test_data, test_other" in run_warnings(dropped)
    assert site.gauge("last_run_passed") == 0

    assert "not judged in this run: test_data" in run_warnings(night(data=None).expect(0))
    assert (site.news(), site.gauge("last_run_passed"), site.gauge("checks_still_red")) == ("", 0, 1)

    assert not run_warnings(night(data="good").expect(0))
    assert (site.news()[:5], site.gauge("last_run_passed")) == ("green", 1)

    night().expect(1)
    site.news()
    file.write_text("def test_other(): pass")
    night().expect(0)
    assert "Left the site without passing: `test_data`" in site.news()
    assert site.gauge("last_run_passed") == 1


@pytest.mark.slow
def test_a_bundled_check_that_pytest_ignores_has_not_left_the_site(site):
    site.write("def test_other(): pass")
    site.will_measure(bench="none")
    paths = ["tests_site", site.folder]
    red = site.run("--site-nightly", paths=paths).expect(1)
    site.news()
    site.run("--site-nightly", "--ignore-glob=/*/test_scripts.py", paths=paths).expect(0)
    assert site.news().startswith("red\n**Seatrial: 1 check still red")
    assert site.gauge("last_run_passed") == 0

    site.configure(scripts={"other": {"run": "true"}})
    site.run("--site-nightly", paths=paths).expect(0)
    assert f"Left the site without passing: `{red.case('bench').name}`" in site.news()


def node(name, **fields):
    return case(id=f"{SWEEP_TESTS}::test_node[tf@gpu/{name}]", node=name, **fields)


def version(number):
    return case(target=f"tf-{number}@gpu", family=case().id)


def after(*runs):
    *earlier, last = runs
    return with_absences(last, RecentRuns(reversed(earlier)), Path("/absent"))


@pytest.mark.parametrize(
    ("runs", "lacking"),
    [
        ([run(case(), case("test_b")), run(case())], "test_b[tf@gpu]"),
        ([run(case(), case("test_b")), run(case(), partial=True), run(ended=None), run(case())], "test_b[tf@gpu]"),
        ([run(version(1), version(2)), run(version(2))], "test_a[tf-1@gpu]"),
        ([run(case(), case("test_b")), run(case(), partial=True)], ""),
        ([run(case(), case("test_b")), run(case(), overrides=["--site-set=a=b"])], ""),
        ([run(case(), case("test_b")), run(case()), run(case())], ""),
        ([run(version(1)), run(version(2))], ""),
        ([run(case()), run(version(1))], ""),
        ([run(case(), node("n1")), run(case())], ""),
    ],
)
def test_which_missing_checks_are_named(runs, lacking):
    assert "".join(after(*runs).warnings).partition(" had: ")[2] == lacking


@pytest.mark.parametrize(
    ("before", "now", "stays"),
    [
        (node("n1", cause="network"), run(case()), True),
        (node("n1", cause="network"), run(node("n2"), command="pytest --site-nodes=n2"), True),
        (node("n1", cause="network"), run(node("n2"), command="pytest --site-sweep"), False),
        (node("n1", cause="network"), run(node("n2"), resolved_site={"sweep": {"budget": 1}}), True),
        (node("n1", cause="network"), run(node("n1")), False),
        (case(cause="network"), run(case(outcome="skipped")), True),
        (case(cause="interrupted"), run(case(outcome="skipped")), False),
        (case(cause="network"), run(case(target="tf@cpu")), False),
    ],
)
def test_which_checks_are_still_red(before, now, stays):
    assert bool(after(run(before), now).still_red) == stays


@pytest.mark.slow
def test_a_nightly_that_checks_nothing_notifies_red(site):
    site.nightly(100, "-k", "mistyped").expect(5)
    assert site.news().startswith("red\n**Seatrial: Nothing was checked")
    site.nightly(100, "-k", "bench").expect(0)
    assert site.news().startswith("green")


@pytest.mark.slow
def test_a_run_that_selected_nothing_is_not_the_latest_and_notifies_nobody(site):
    real = site.check(100).expect(0)
    site.check(100, "--ignore-glob=/*/test_*.py").expect(5)
    assert (site.news(), site.gauge("last_run_passed")) == ("", 1)
    assert site.admin.seatrial("report").expect(0).stdout.strip() == str(real.folder / "report.html")
    site.admin.seatrial("compare", real.folder, "latest").expect(0)
    assert real.record["id"] in site.admin.seatrial("accept", site.site, "--all", "--reason=x").expect(0).stdout


@pytest.mark.slow
def test_a_strict_run_is_announced_with_its_reason(site):
    site.check(100, "--site-strict").expect(1)
    news = site.news()
    assert "--site-strict found 1 thing not judged" in news
    assert "still learning" in news
    assert site.gauge("not_judged") == 1


@pytest.mark.parametrize(
    ("attributes", "worse"),
    [
        *((f'status="{word}"', 1) for word in ("notrun", "disabled", "skipped", "fail", "Blocked")),
        ('status="run" result="suppressed"', 1),
        ('status="run" result="completed"', 0),
        ('status="PASSED"', 0),
    ],
)
def test_a_junit_case_whose_status_is_no_pass_has_not_passed(tmp_path, attributes, worse):
    for name, text in (("a.xml", ""), ("b.xml", attributes)):
        (tmp_path / name).write_text(f'<testsuite><testcase name="t" {text}/><testcase name="u"/></testsuite>')
    result = CliRunner().invoke(compare, [str(tmp_path / "a.xml"), str(tmp_path / "b.xml")], standalone_mode=False)
    assert result.return_value == worse
    assert ("t: passed -> " in result.output) == bool(worse)


@pytest.mark.slow
def test_a_ci_job_publishes_the_logs_of_failed_checks_and_no_others(site):
    site.configure(scripts={"bench": BENCH, "bad": {"run": "echo the disk is gone; exit 3"}})
    site.will_measure(bench=100)
    [job] = yaml.safe_load(site.admin.seatrial("nightly", site.site, "--for=gitlab").expect(0).stdout).values()
    old = site.admin.write("seatrial/logs/old.log", "of last night")
    site.admin.start("sh", "-ec", job["script"][0]).wait().expect(1)
    published = [file for path in job["artifacts"]["paths"] for file in (site.admin.folder / path).rglob("*")]
    text = "".join(file.read_text() for file in published if file.is_file())
    assert "the disk is gone" in text
    assert "speed 100" not in text
    assert not old.exists()


def test_of_a_long_log_both_ends_are_copied(tmp_path):
    log = tmp_path / "0.log"
    log.write_bytes(b"first\xff" + os.urandom(3 * MAX_LOG_BYTES) + b"last")
    record = run(case(cause="unknown", jobs=[JobRecord(id="1", logs=[str(log)])]), folder=str(tmp_path))
    assert copy_failed_logs(record, tmp_path / "out") == []
    copy = (tmp_path / "out/0.log").read_bytes()
    assert (copy[:6], copy[-4:]) == (b"first\xff", b"last")
    assert len(copy) < MAX_LOG_BYTES + 100
