"""The numbers that scripts print: whole, finite, from the right group, and found in bounded time."""

import json
import shlex
from pathlib import Path

import pytest

from seatrial.diagnosis.log_search import clip
from tests.support.admin import Admin
from tests.support.own_checks import give_home

NUMBER = r"([\d.]+)"
WRONG, RANGE = "wrong-result", "out-of-range"
# Output, pattern, the only value that is in range, and the verdict.
CASES = {
    "nan_step": ("epoch 1 loss 0.5\nepoch 2 loss NaN", rf"epoch \d+ loss {NUMBER}", 0.5, WRONG),
    "nan_unit": ("7 it/s\n-inf it/s", rf"{NUMBER} it/s", 7, WRONG),
    "nan_both": ("loss 1.0 acc 0.5\nloss nan acc   nan", r"loss \d+\.\d+ acc (\d\.\d+)", 0.5, WRONG),
    "nan_labelled": ("0: loss nan\n1: loss 0.5", rf"loss {NUMBER}", 0.5, WRONG),
    "nan_recovered": ("0: loss nan\n0: loss 0.5\nloss info follows", rf"loss {NUMBER}", 0.5, "passed"),
    "thousands_head": ("time 2,500.5", rf"time {NUMBER}", 2, RANGE),
    "thousands_tail": ("2,500.5 us", rf"{NUMBER} us", 500.5, RANGE),
    "thousands_whole": ("2,500.5 us", rf"{NUMBER} us", 2500.5, "passed"),
    "decimal_comma": ("drift 0,75", rf"drift {NUMBER}", 0, WRONG),
    "exponent": ("2.5e-04 TB/s", rf"{NUMBER} TB/s", 4, RANGE),
    "minus": ("change -3.5 %", rf"{NUMBER} %", 3.5, RANGE),
    "fortran": ("norm 0.25D+03", rf"norm {NUMBER}", 250, "passed"),
    "fraction": ("errors 0.75", r"errors (\d+)", 0, RANGE),
    "greedy": ("took 125 ms", r"took.*(\d+) ms", 125, "passed"),
    "clock": ("elapsed 2:30.5", rf"elapsed {NUMBER}", 2, WRONG),
    "csv": ("bw,8,125.5,3", rf"bw,\d+,{NUMBER}", 125.5, "passed"),
    "list": ("rates [1.5,2.5]", rf"rates \[{NUMBER}", 1.5, "passed"),
    "hyphen": ("run-5 done.", r"(\d+) done", 5, "passed"),
    "named": ("4096 1.5", r"(?P<size>\d+) (?P<m>\S+)", 4096, RANGE),
    "named_right": ("4096 1.5", r"(?P<size>\d+) (?P<m>\S+)", 1.5, "passed"),
    "unnamed": ("4096 1.5", r"(\d+) (\S+)", 4096, "passed"),
    "nested": ("rate 1.5", r"rate (\d+(\.\d+)?)", 1.5, "passed"),
}
DOTS = "head -c 900000 /dev/zero | tr '\\0' .; echo; echo 40 it/s"
WORDS = "echo " + "x" * 60 + "!: quota"


def script(run, pattern, **rule):
    return {"run": run, "metrics": {"m": {"pattern": pattern, **rule}}}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    admin = give_home(Admin(tmp_path_factory.mktemp("numbers")))
    scripts = {
        name: script(f"echo {shlex.quote(output)}", pattern, min=value, max=value)
        for name, (output, pattern, value, _) in CASES.items()
    }
    one_rank = "if [ $SEATRIAL_RANK = 1 ]; then echo loss nan; else echo loss 0.5; fi"
    scripts |= {
        "nan_rank": script(one_rank, f"loss {NUMBER}", max=1) | {"nodes": 2},
        "ranks": script("echo loss $SEATRIAL_RANK", f"loss {NUMBER}", max=1) | {"nodes": 2},
        "unbounded": script("echo loss 3", f"loss {NUMBER}"),
        "standstill": script("echo 0 it/s", f"{NUMBER} it/s", better="higher"),
        "moving": script("echo 2 it/s", f"{NUMBER} it/s", better="higher"),
    }
    yield admin.pytest(admin.site({"scheduler": "local", "scripts": scripts}))
    admin.close()


def recorded(run, name):
    return next(case for case in run.record["cases"] if case["id"].endswith(f"/{name}]"))


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        *((name, case[-1]) for name, case in CASES.items()),
        ("nan_rank", WRONG),
        ("standstill", WRONG),
        ("moving", "passed"),
    ],
)
def test_a_number_is_judged_whole_or_refused(run, name, expected):
    assert run.verdicts[run.case(f"/{name}]").name] == expected


def test_only_a_guess_between_groups_is_a_warning(run):
    assert [name for name in CASES if recorded(run, name).get("warnings")] == ["unnamed"]


def test_each_bound_is_one_criterion_and_no_bound_is_not_judged(run):
    def criteria(name):
        return [(each["state"], each["found"]) for each in recorded(run, name)["criteria"] if each["subject"] == "m"]

    assert criteria("ranks") == [("met", "1")]
    assert criteria("unbounded") == [("not judged", "3")]
    assert criteria("csv") == [("met", "125.5")] * 2


def test_a_pattern_that_backtracks_is_given_up_and_an_ordinary_one_reads_a_long_line(admin):
    endless = r"(\w|\w\w|x+)+(\d): quota"
    scripts = {
        "dots": script(DOTS, rf"\s*{NUMBER} it/s", min=40),
        "gap": script(f"printf rate; {DOTS}; echo rate 40 it/s", rf"rate.*?{NUMBER} it/s", min=40),
        "metric": script(WORDS, endless),
        "signature": f"{WORDS}; exit 1",
    }
    signatures = [{"cause": "filesystem", "pattern": endless}, {"cause": "network", "pattern": r"\w+!: quota"}]
    site = admin.site({"scheduler": "local", "scripts": scripts, "signatures": signatures})
    run = give_home(admin).pytest(site).expect(1)
    assert [run.case(f"/{name}]").message for name in ("dots", "gap")] == ["", ""]
    assert "took more than" in run.case("/metric]").message
    assert run.case("/signature]").cause == "network"
    assert "was left out" in recorded(run, "signature")["warnings"][0]


def test_diagnose_takes_the_cause_that_a_workload_recorded(admin):
    log = Path(__file__).parent / "h200/hidden.log"
    assert json.loads(admin.seatrial("diagnose", "--json", log).expect(0).stdout)["cause"] == "gpu-not-visible"


def test_a_line_is_clipped_at_the_end_of_a_word():
    assert clip("the driver is older than the library", 22) == "the driver is older..."
    assert clip("the driver is older than the library", 21) == "the driver is..."
    assert clip("a " + "x" * 30, 10) == "a xxxxx..."
