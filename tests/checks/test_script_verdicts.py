import tracemalloc
from dataclasses import replace

import pytest

from seatrial import Metric
from seatrial.assertions.scripts import assert_script_metrics
from seatrial.logs import MAX_LINE
from seatrial.site.model import ScriptMetric
from tests.checks.results import result_of, verdict


@pytest.fixture
def judge(tmp_path):
    """`judge(*outputs, **rule)` gives the verdict and the recorded metric. Each output is a rank's."""

    def run(*outputs, pattern=r"speed: (\S+)", **rule):
        logs = [tmp_path / f"rank-{number}.log" for number in range(len(outputs))]
        for log, output in zip(logs, outputs, strict=True):
            log.write_bytes(output if isinstance(output, bytes) else output.encode())
        result = result_of(*({"log": str(log)} for log in logs))
        found = verdict(assert_script_metrics, result, {"speed": ScriptMetric(pattern=pattern, **rule)})
        return found, result.measured.get("speed")

    return run


@pytest.mark.parametrize(
    "output",
    [
        "speed: 1\nspeed: 1250.5\n",
        "speed: 1\rspeed: 1250.5\r\n",
        "\x1b[1mspeed:\x1b[0m \x1b[32m1250.5\x1b[0m",
        b"\xff\xfe\x00\nspeed: 1.2505e3\n",
        "speed: 1,250.5.\n",
        'speed: 1250.5\n@seatrial {"kind": "progress", "step": "speed: 3 "}\n',
    ],
)
def test_the_last_match_counts(judge, output):
    found, metric = judge(output, min=1000)
    assert (found, metric.value) == ("passed", 1250.5)


@pytest.mark.parametrize("value", ["nan", "-inf", "fast", "1,250", "1.2.3"])
def test_what_is_not_plainly_a_number_fails_without_any_bound(judge, value):
    assert judge(f"speed: 5\nspeed: {value}\n")[0].startswith(f"[wrong-result] speed is '{value}'")


@pytest.mark.parametrize(
    ("output", "expected"),
    [
        ("speed: 9.5e-03\n", "[out-of-range] speed is 0.0095"),
        ("speed: 300\nspeed: nan\n", "[wrong-result] speed is 'nan'"),
        ("speed: 300\n" + "x\n" * MAX_LINE + "speed:  -Inf\n", "[wrong-result] speed is '-Inf'"),
        ("speed: nan\nspeed: 300\nloss: nan\nspeed: information follows\n", "passed"),
    ],
    ids=["exponent", "nan", "much later", "earlier"],
)
def test_a_pattern_of_digits_hides_neither_an_exponent_nor_a_nan(judge, output, expected):
    assert judge(output, pattern=r"speed: +([\d.]+)", min=5)[0].startswith(expected)


def test_a_pattern_that_matches_nothing_fails(judge):
    assert judge("sped: 5\n")[0].startswith("[wrong-result] nothing in the output matches the pattern of speed")


def test_a_group_that_took_no_part_in_the_match_is_no_number(judge):
    assert judge("7\n", pattern=r"\d(ms)?")[0].startswith("[wrong-result]")


@pytest.mark.parametrize(
    ("rule", "expected", "better"),
    [
        ({"min": 5, "max": 5}, "passed", None),
        ({"min": 6}, "[out-of-range] speed is 5, below the minimum of 6", "higher"),
        ({"max": 0}, "[out-of-range] speed is 5, above the maximum of 0", "lower"),
        ({"min": 6, "better": "higher"}, "[too-slow]", "higher"),
        ({"max": 4, "better": "higher"}, "[out-of-range]", "higher"),
        ({"max": 4, "better": "lower"}, "[too-slow]", "lower"),
        ({"min": 6, "better": "lower"}, "[out-of-range]", "lower"),
        ({"better": "lower"}, "passed", "lower"),
    ],
)
def test_bounds_and_direction(judge, rule, expected, better):
    found, metric = judge("speed: 5\n", **rule)
    assert found.startswith(expected)
    assert metric.better == better


def test_every_rank_that_prints_the_number_is_judged(judge):
    assert judge("", "speed: 7\n", min=5)[0] == "passed"
    assert judge("speed: 7\n", "speed: 2\n", min=5)[0].startswith("[out-of-range] speed is 2")


@pytest.mark.parametrize("before", range(12))
@pytest.mark.parametrize("filler", ["x", "\n"], ids=["one line", "many lines"])
def test_a_match_across_two_blocks_is_whole(judge, filler, before):
    output = filler * (MAX_LINE - before) + "speed:\n12345" + "x" * (2 * MAX_LINE)
    assert judge(output, pattern=r"speed:\s+(\d+)")[1].value == 12345


def test_a_number_cut_by_the_overlap_is_not_matched_again(judge):
    output = "x" * (MAX_LINE - 8195) + "12345" + "x" * 8189 + "\n" + "y\n"
    assert judge(output, pattern=r"(\d+)")[1].value == 12345


def test_a_long_output_is_never_held_whole(judge):
    output = (b"x" * 999 + b"\n") * 40_000 + b"speed: 3\n"
    tracemalloc.start()
    try:
        assert judge(output)[1].value == 3
        assert tracemalloc.get_traced_memory()[1] < len(output) / 2
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("cut", "retry", "expected"),
    [
        (("speed: 1\n", 143), ("speed: 1\nspeed: 50\n", 0), "passed"),
        (("speed: 1\nspeed: 2\n", 143), ("speed: 1\nspeed: 50\n", 0), "[too-slow]"),
        (("speed: 1\nspeed: 2\n", 143), ("speed: 1\n", 143), "passed"),
        (("speed: 1\n", 0), ("speed: 1\nspeed: 50\n", 0), "[too-slow]"),
        (("speed: nan\n", 143), ("speed: 1\nspeed: 50\n", 0), "[wrong-result]"),
    ],
    ids=["warming up", "its last figure", "both cut short", "it had ended", "NaN"],
)
def test_a_preempted_attempt_is_judged_only_on_a_result(tmp_path, cut, retry, expected):
    def attempt(name, output, status):
        (tmp_path / name).write_text(output)
        result = result_of({"log": str(tmp_path / name)})
        return replace(result, ranks=(replace(result.ranks[0], status=status),))

    # A figure that it never got to must not hide one that it did.
    rules = {name: ScriptMetric(pattern=rf"{name}: (\S+)", min=10, better="higher") for name in ("total", "speed")}
    result = replace(attempt("cut", *cut), retry=attempt("retry", *retry))
    assert verdict(assert_script_metrics, result, rules).startswith(expected)


def test_a_bound_that_is_nan_is_never_met():
    metric = Metric("speed", 5)
    for bound in (metric.assert_at_least, metric.assert_at_most):
        assert verdict(bound, float("nan")).startswith("[out-of-range]")
