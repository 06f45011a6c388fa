import pytest
from click.testing import CliRunner

from seatrial.commands.compare import command
from seatrial.history.comparison import compare
from seatrial.history.store import History, write_record
from seatrial.record import Baseline, MetricRecord
from seatrial.reports.comparison import comparison_lines
from tests.history.runs import case, run


def speed(value, noise=0.01, better="higher", **fields):
    baseline = Baseline(runs=30, level=100, noise=noise) if noise else Baseline()
    return case(metrics=[MetricRecord(name="speed", value=value, better=better, baseline=baseline)], **fields)


RED = case(cause="network")
OTHER = case("test_b")


@pytest.mark.parametrize(
    ("before", "after", "worse"),
    [
        (run(case()), run(RED), True),
        (run(case()), run(case(cause="never-started")), True),
        (run(RED), run(case()), False),
        (run(RED), run(case(cause="unknown")), False),
        (run(OTHER), run(OTHER, RED), True),
        (run(OTHER), run(OTHER, case()), False),
        (run(OTHER, case()), run(OTHER), True),
        (run(OTHER, case()), run(OTHER, partial=True), False),
        (run(OTHER, case()), run(OTHER, case(outcome="skipped")), True),
        (run(case()), run(case(), ended=None), True),
        (run(case()), run(status=5, partial=True), True),
        (run(speed(100)), run(speed(97)), False),
        (run(speed(100)), run(speed(90)), True),
        (run(speed(100)), run(speed(90, noise=0.05)), False),
        (run(speed(100)), run(speed(150)), False),
        (run(speed(100, better="lower")), run(speed(150, better="lower")), True),
        (run(speed(100, noise=None)), run(speed(85, noise=None)), False),
        (run(speed(100, noise=None)), run(speed(60, noise=None)), True),
        (
            run(speed(100, target="tf-1@gpu", family="tf")),
            run(speed(100, target="tf-2@gpu", family="tf"), speed(50, target="tf-3@gpu", family="tf")),
            True,
        ),
        (run(speed(100, work={"batch": "64"})), run(speed(10, work={"batch": "1"})), False),
        (run(speed(100, target="tf-1@gpu", family="tf")), run(speed(100, target="tf-2@gpu", family="tf")), False),
        (run(speed(100, target="tf-1@gpu", family="tf")), run(speed(50, target="tf-2@gpu", family="tf")), True),
    ],
)
def test_when_b_is_worse(before, after, worse):
    assert bool(compare(before, after).worse) == worse


def test_not_worse_does_not_hide_that_b_is_red():
    assert comparison_lines(compare(run(RED), run(RED))) == ["Red in A and in B alike: 1 check.", "B is not worse."]


def test_what_is_shown():
    before = run(speed(100), OTHER, case("test_old"), fingerprints={"tf@gpu": {"version cudnn": "8"}})
    after = run(
        speed(90), case("test_b", cause="network"), case("test_new"), fingerprints={"tf@gpu": {"version cudnn": "9"}}
    )
    assert [line for line in comparison_lines(compare(before, after)) if line] == [
        "Changed verdicts",
        "  test_b[tf@gpu]: passed -> failure [network]",
        "    [network] it broke",
        "Only in B",
        "  test_new[tf@gpu]: passed",
        "Only in A",
        "  test_old[tf@gpu]: passed",
        "Metrics",
        "  test_a[tf@gpu]",
        "    speed: 100 -> 90, -10.0% (noise 1.0%): WORSE",
        "Changes in the stack",
        "  tf@gpu",
        "    cuDNN 8 -> 9",
        "B is worse: 1 check turned red; 1 check passed before and now missing; 1 check slower beyond the noise.",
    ]


@pytest.fixture
def seatrial_compare(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    (tmp_path / "mine.yaml").write_text("history: past\nscripts:\n  a:\n    run: 'true'\n")
    return lambda *words: CliRunner().invoke(command, words, standalone_mode=False)


def test_runs_by_word_id_and_folder(seatrial_compare, tmp_path):
    green, trial = run(case()), run(RED, night=1, overrides=["--site-swap=a=b"])
    for record in (green, trial):
        History(tmp_path / "past/mine").add(record)
    (tmp_path / "folder").mkdir()
    write_record(tmp_path / "folder/run.json", green)
    for words, status in (("previous latest", 1), (f"latest {green.id}", 0), (f"folder {trial.id}", 1)):
        assert seatrial_compare("--site=mine.yaml", *words.split()).return_value == status
    assert "give --site" in str(seatrial_compare("previous", "latest").exception)
    assert "typo is not a file" in str(seatrial_compare("--site=mine.yaml", "typo", "latest").exception)


def test_plain_junit_files(seatrial_compare, tmp_path):
    one = '<testcase classname="c" name="t">{}</testcase>'
    (tmp_path / "a.xml").write_text(f"<testsuite>{one.format('')}</testsuite>", encoding="utf-16")
    twice = one.format("") + one.format('<error message="in teardown"/>')
    (tmp_path / "b.xml").write_text(f"<testsuites><testsuite><testsuite>{twice}</testsuite></testsuite></testsuites>")
    (tmp_path / "cut.xml").write_text("<testsuite><testc")
    (tmp_path / "page.xml").write_text("<html/>")
    worse = seatrial_compare("a.xml", "b.xml")
    assert (worse.return_value, "t: passed -> error" in worse.output) == (1, True)
    assert seatrial_compare("b.xml", "a.xml").return_value == 0
    for name in ("cut.xml", "page.xml"):
        assert f"{name} is not a JUnit file" in str(seatrial_compare("a.xml", name).exception)
