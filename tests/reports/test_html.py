import subprocess
import sys

import pytest

from seatrial.criteria import Criterion
from seatrial.history.store import write_record
from seatrial.record import JobRecord, MetricRecord, TrendPoint
from seatrial.reports.html import html_report
from tests.history.runs import FIRST, case, run
from tests.reports.browser import evaluate
from tests.reports.example import last_night, resolved

HOSTILE = "</pre></title></svg>\"'><script>document.title='x'</script><img src=//x onerror=a()>$\\frac{$ &lt; {{ 7*7 }}"


def page_of(record, folder):
    (folder / "report.html").write_text(html_report(record), encoding="utf-8")
    return folder / "report.html"


@pytest.mark.slow
def test_a_red_run_in_chromium(tmp_path):
    seen = evaluate(
        page_of(last_night(red=True), tmp_path),
        """{
            headline: all("h1")[0].innerText, sections: all("section").map(s => s.id),
            causes: all("#causes article").map(a => a.innerText),
            grid: all(".grid tr").map(row => [...row.cells].map(cell => cell.innerText)),
            images: all("img").map(image => image.naturalWidth > 0),
            brokenLinks: all("a").filter(a => !document.getElementById(a.hash.slice(1))).length,
            fetched: frames[0].performance.getEntriesByType("resource").length,
            trend: ["band", "change", "failure"].map(c => all(".trend")[0].querySelectorAll("." + c).length),
            overflow: document.documentElement.scrollWidth - document.documentElement.clientWidth,
        }""",
        width=400,
    )
    assert seen["headline"] == "2 of 15 checks failed"
    assert seen["sections"] == [
        *("causes", "checks", "stacks", "failures", "criteria"),
        *("speeds", "scaling", "curves", "figures", "site", "fingerprints"),
    ]
    assert [text.split()[0] for text in seen["causes"]] == ["regression", "abi-mismatch"]
    assert "since 2026-03-25:\nnumpy 1.26.4 -> 2.0.1\ndriver 550.54 -> 560.35" in seen["causes"][1]
    assert seen["grid"][1:3] == [
        ["imports", "✓ passed", "✓ passed", "✗ abi-mismatch"],
        ["mnist converges", "✓ passed", "✓ passed", "same cause"],
    ]
    assert seen["grid"][-1] == ["throughput, resnet, 4 nodes", "✗ regression", "✓ passed", "same cause"]
    assert seen["images"] == [True] * 4
    assert seen["trend"] == [1, 2, 1]
    assert (seen["brokenLinks"], seen["fetched"], seen["overflow"]) == (0, 0, 0)


@pytest.mark.slow
def test_log_text_stays_text_in_chromium(tmp_path):
    trend = [TrendPoint(time=FIRST, value=value, change=HOSTILE, accepted=HOSTILE) for value in (1, 2)]
    texts = dict.fromkeys(("summary", "advice", "changes", "description", "rerun", "variant"), HOSTILE)
    failed = case(
        HOSTILE,
        HOSTILE,
        "unknown",
        evidence=[HOSTILE, "\x1b[31mred\x00\udce9"],
        notes=[HOSTILE, f"`{HOSTILE}`"],
        warnings=[HOSTILE],
        criteria=[Criterion(HOSTILE, HOSTILE, HOSTILE, state) for state in ("met", "not judged")],
        jobs=[JobRecord(id=HOSTILE, nodes=[HOSTILE], script=HOSTILE)],
        metrics=[MetricRecord(name=HOSTILE, value=2, unit=HOSTILE, better="higher", trend=trend)],
        curves={"$\\frac{$<script>": [1, None, 1e308]},
        **texts,
    )
    everywhere = {"site": HOSTILE, "notes": [HOSTILE], "overrides": [HOSTILE], "description": HOSTILE}
    everywhere |= {"user": HOSTILE, "host": HOSTILE, "command": HOSTILE, "not_judged": [HOSTILE]}
    site = resolved(HOSTILE, targets=[f"{HOSTILE}@a"], scripts={HOSTILE: {"run": HOSTILE}})
    record = run(failed, fingerprints={HOSTILE: {f"module {HOSTILE}": HOSTILE}}, resolved_site=site, **everywhere)
    expression = "[all('script, [onerror]').length, all('img').map(i => i.naturalWidth > 0), all('pre')[0].textContent]"
    assert evaluate(page_of(record, tmp_path), expression) == [0, [True], f"{HOSTILE}\nred\ufffd\ufffd\n"]


@pytest.mark.slow
def test_nothing_is_hidden_or_too_wide_under_the_print_rules_in_chromium(tmp_path):
    targets = [f"PyTorch-2.{number}.1-foss-2023a-CUDA-12.1.1@gpu_a100" for number in range(9)]
    packages = {f"package p{number}": "1" * number for number in range(200)}
    cases = [case(target=target, cause="scheduler-unavailable", speed=1) for target in targets]
    record = run(*cases, fingerprints={targets[0]: packages}, resolved_site=resolved(targets=targets))
    page = page_of(record, tmp_path)
    page.write_text(page.read_text().replace("@media screen", "@media speech").replace("@media print", "@media all"))
    clipped = """all("html, main *").filter(e => e.tagName == "DETAILS" || e.clientWidth
        && (e.scrollWidth > e.clientWidth + 1 || e.scrollHeight > e.clientHeight + 1 && e.matches("div"))
    ).map(e => e.tagName + "." + e.className)"""
    assert evaluate(page, clipped, width=703) == []  # A4, less the margins


@pytest.mark.parametrize(
    ("record", "tone", "headline"),
    [
        (run(case(), case("test_b")), "passed", "All 2 checks passed"),
        (
            run(case(), case("test_b", outcome="skipped")),
            "qualified",
            "1 of 2 checks passed, 1 skipped, with caveats",
        ),
        (run(case(), partial=True), "qualified", "The one check passed, with caveats"),
        (run(case(), strict=True), "passed", "The one check passed"),
        (run(case(), strict=True, status=1), "error", "The run ended with exit status 1"),
        (run(case(), case("test_b", cause="never-started")), "error", "1 of 2 checks could not be made"),
        (run(case(), ended=None), "error", "The run did not finish"),
        (run(case(), status=3), "error", "The run ended with exit status 3"),
        (run(case(outcome="skipped"), status=5), "error", "Nothing was checked"),
        (run(status=5), "error", "Nothing was checked"),
    ],
)
def test_only_a_green_run_looks_green(record, tone, headline):
    page = html_report(record)
    assert f'<header class="{tone}">' in page
    assert f"<h1>{headline}</h1>" in page


def test_the_local_scheduler_is_named():
    assert "processes on one machine" in html_report(run(case(), scheduler="local"))
    assert "processes on one machine" not in html_report(run(case()))


def test_a_page_of_10000_checks_is_small_shows_the_red_one_and_counts_the_rest():
    cases = [case(f"test_{number}", speed=number) for number in range(9999)]
    page = html_report(run(*cases, case("test_last", cause="too-slow")))
    assert len(page) < 300_000
    assert '<th scope="row">last</th>' in page
    assert "9,700 more checks" in page


def test_matplotlib_is_not_imported_with_nothing_to_draw():
    code = (
        "import sys; from seatrial.reports.html import html_report; from tests.history.runs import case, run;"
        "html_report(run(case(speed=1))); print('matplotlib' in sys.modules)"
    )
    root = __file__.rpartition("/tests/")[0]
    assert subprocess.run([sys.executable, "-c", code], cwd=root, capture_output=True, text=True).stdout == "False\n"


def test_report_rebuilds_the_page_from_a_moved_folder_alone(admin):
    record = last_night(red=True, nights=12)
    (admin.folder / "moved").mkdir()
    write_record(admin.folder / "moved/run.json", record)
    assert admin.seatrial("report", "moved").expect(0).stdout == "moved/report.html\n"
    assert (admin.folder / "moved/report.html").read_text() == html_report(record)
    assert "has no run.json" in admin.seatrial("report", ".").expect(4).stderr
