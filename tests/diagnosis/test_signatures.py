"""The bundled signatures, the scan that finds them, and the page that lists them."""

import io
import re
import subprocess
import sys
import tracemalloc
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml

from seatrial.causes import Cause
from seatrial.diagnosis.log_analysis import diagnose_log
from seatrial.diagnosis.log_search import REACH, scan
from seatrial.diagnosis.patterns import Pattern
from seatrial.diagnosis.signatures import catalogue
from seatrial.logs import MAX_LINE, blocks
from seatrial.site.model import SiteSignature
from tests.support.machine import ROOT

MESSAGES = yaml.safe_load(Path(__file__).with_name("messages.yaml").read_text())
FULL = b"OSError: [Errno 28] No space left on device"


def finding(log, site=()):
    return diagnose_log(blocks(io.BytesIO(log if isinstance(log, bytes) else log.encode())), site)


@pytest.mark.parametrize(("cause", "message"), [(cause, text) for cause in MESSAGES for text in MESSAGES[cause]])
def test_message(cause, message):
    log, _, words = message.rpartition(" => ") if " => " in message else (message, "", "")
    for text in (log, f"starting\n{log}\n".replace("\n", "\r\n")):
        found = finding(text)
        assert (found.cause if found else "healthy") == cause
        assert found is None or (words in found.summary and found.evidence)


def test_every_cause_is_explained_and_those_with_signatures_have_an_example():
    entries = catalogue().entries
    assert set(entries) == set(Cause)
    assert all(entry.means and entry.advice for entry in entries.values())
    assert {cause for cause, entry in entries.items() if entry.signatures} == set(MESSAGES) - {"healthy"}


def test_every_pattern_compiles_and_has_a_word_to_be_found_by():
    patterns = [p for s in catalogue().signatures for p in (*s.match, *s.given, *s.unless)] + list(catalogue().harmless)
    assert [p.text for p in patterns if not p.anchors or p.regex.search("")] == []


def test_every_field_of_a_summary_comes_from_a_pattern():
    for signature in catalogue().signatures:
        groups = {name for pattern in signature.match for name in pattern.regex.groupindex}
        assert set(re.findall(r"\{(\w+)", signature.says)) <= groups, signature.says


@pytest.mark.parametrize(
    ("pattern", "words"),
    [
        (r"\bNo colou?rs? (left|right) in <place>", {"colo"}),
        (r"took \d+ms[abc)]+ (a (nested|one)) again{2}", {"took", "agai"}),
        (r"this|that", set()),
        (r"NV_ERR error: (?!x)fatal:?", {"nv_err", "error:", "fatal"}),
    ],
)
def test_a_patterns_words_are_only_those_that_every_match_holds(pattern, words):
    assert {word.decode() for word in Pattern(pattern).words} == words


@pytest.mark.parametrize(
    ("pattern", "choices"),
    [
        (r"(?P<side>left|far right) (up|down) (one|two)?(?!three|four)", [{"left", "right"}]),
        (r"(left|right) turn|stop", []),
    ],
)
def test_a_patterns_choices_are_only_groups_that_every_match_holds(pattern, choices):
    assert [{word.decode() for word in choice} for choice in Pattern(pattern).choices] == choices


@pytest.mark.parametrize(
    ("pattern", "words"),
    [
        (r"\((?=(?-i:Error))Error: x", (b"Error",)),
        (r"state ((?=(?-i:DOWN))DOWN|lost)", ()),
        (r"(?=(?-i:DOWN))DOWN|lost", ()),
    ],
)
def test_a_patterns_exact_words_are_only_those_that_every_match_holds(pattern, words):
    assert Pattern(pattern).exact_words == words


@pytest.mark.parametrize("filler", [b"gpu failed: out memory ", b"x" * 600 + b" gpu failed out memory\n"])
def test_no_pattern_reads_more_than_a_window_or_the_log_more_than_twice(filler):
    pattern, lengths = Pattern("gpu.*failed.*out of memory"), []
    regex = pattern.regex
    vars(pattern)["regex"] = SimpleNamespace(finditer=lambda text: lengths.append(len(text)) or regex.finditer(text))
    log = filler * (300_000 // len(filler)) + b"gpu failed: out of memory"
    assert pattern in scan(blocks(io.BytesIO(log)), [pattern]).hits
    assert max(lengths) <= 11 * REACH
    assert sum(lengths) <= 2 * len(log)


@pytest.mark.parametrize("filler", [b"x", b"line\n", b"\x00\xff\x1b"], ids=["one line", "lines", "binary"])
@pytest.mark.parametrize("short_of_the_join", [1, 20, 60, 1500])
def test_a_message_is_found_across_the_join_of_two_blocks(filler, short_of_the_join):
    padding = (filler * MAX_LINE)[: MAX_LINE - short_of_the_join]
    found = finding(padding + b" " + FULL + b" " + padding)
    assert found.cause == "filesystem"
    assert "No space left" in found.evidence[0]
    assert len(found.evidence[0]) <= 400


@pytest.mark.parametrize(
    "filler", [b"Error ", b"step 1 loss 2\n", bytes(range(256))], ids=["one line", "lines", "binary"]
)
def test_memory_does_not_grow_with_the_log(filler):
    def peak(megabytes):
        block = (filler * MAX_LINE)[:MAX_LINE]
        tracemalloc.start()
        try:
            assert diagnose_log([*[block] * megabytes, b"\n" + FULL]).cause == "filesystem"
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(4) < peak(2) + MAX_LINE


def test_a_sites_pattern_is_taken_as_written():
    site = [SiteSignature(cause="node-failure", pattern=r"^HC (bad|worse) <x>...$")]
    assert finding("ok\nHC worse <x>abc\n", site).summary == "HC worse <x>abc"
    assert finding("hc worse <x>abc\n", site) is None


def test_the_page_of_causes_is_what_the_signatures_say():
    done = subprocess.run([sys.executable, ROOT / "tools/causes_page.py"], capture_output=True, text=True, check=True)
    assert done.stdout == (ROOT / "docs/causes.md").read_text(), "run `make causes`"
