"""Telling warnings from errors, by the level that a logger gave a line, and by the text that a line belongs to."""

from __future__ import annotations

import re

CAUGHT = "\x1f"
"""Put before each line of a message that a program printed on its way, where the line has no level of its own."""

# The letters are those of glog, which TensorFlow, XLA, absl and PyTorch follow: W0131 12:00:00, [W131 and W file.cc:1].
# Ray and NeMo put the same letters in brackets: [2030-01-01 12:00:00,100 W 7 8] and [NeMo W 2030-01-01.
_LEVEL = re.compile(
    rf"(?P<warning>{CAUGHT}|(?<![\w=/.-])(?:W\d{{4}} \d|W \S{{1,200}}:\d+\]|(?<!NCCL )WARN(?:ING)?\b(?!=))"
    r"|\[W\d{0,4} |\[NeMo W |,\d{3} W \d|Warning ?[:\[\]]|\bwarning: |(?:\[|level=)warn(?:ing)?\b)"
    r"|(?P<note>(?<![\w=/.-])(?:I\d{4} \d|I \S{1,200}:\d+\]|(?:INFO|DEBUG|NOTICE)\b(?!=))"
    r"|(?:\[|level=)(?:info|debug)\b)"
    r"|(?P<error>(?<![\w=/.-])(?:[EF]\d{4} \d|[EF] \S{1,200}:\d+\]|(?:ERROR|FATAL|CRITICAL)\b(?!=))|\[[EF]\d{0,4} "
    r"|(?:Error|Exception|\berror|\b[Ff]atal) ?: |(?:\[|level=)(?:error|critical|fatal)\b|NCCL WARN|Traceback \()"
)
# TensorFlow logs the failure of an operation as a warning, and then raises it.
_FAILED_OPERATION = "OP_REQUIRES failed"

# What srun, mpirun, horovodrun, torchrun and Ray put before each line of a process.
_LABEL = rb"( {0,4}\d{1,6}: |\[[\w,]{1,20}\](?:<std\w{3}>:|: )|\(\w{1,40} pid=[^)\n]{1,40}\) |)"
# Python prints these for a failing destructor, exit handler, finalizer, log handler or .pth file, and goes on.
# Every line must have the first one's label, so that another rank's error is not taken for its end.
_IGNORED_EXCEPTION = re.compile(
    rb"\n" + _LABEL + rb"(?:(?:Exception ignored |Error in atexit\.|--- Logging error ).{0,400}\n\1"
    rb"(?:Traceback .{0,40}\n\1(?:  .{0,400}\n\1){0,100}\S|\w{1,60}Error: ).{0,400}"
    rb"|Traceback .{0,40}\n\1  .{0,400} in (?:_run_finalizers|_exitfunc)\n\1(?:  .{0,400}\n\1){0,100}\S.{0,400}"
    rb"|Error processing line \d{1,9} of .{0,400}\n\1(?:(?:  .{0,400})?\n\1){0,100}Remainder of file ignored)"
)
# The traceback of an exception that ended a program or a thread starts at its top. That of a caught one does not.
_INNER_TRACEBACK = (
    rb"\1Traceback .{0,40}\n\1(?!.{0,400} in (?:<module>|_run_module_as_main|_bootstrap\w{0,9}|main)\n)"
    rb"(?:  .{0,400}\n\1){1,100}\S.{0,1000}(?![^\n])"
)
_CHAINED = rb"(?:\n.{0,20}){0,2}\n\1(?:The above exception|During handling of) .{0,80}(?:\n.{0,20}){0,2}?\n"
_ANNOUNCEMENT = (
    rb"(?:.{0,200}Jax plugin configuration error"
    rb"|(?=.{0,80}\bWARNING\b).{0,300}(?i:error|exception|fail|could not|unable to|cannot)).{0,400}\n"
)
_LOGGED_EXCEPTION = re.compile(
    rb"\n" + _LABEL + _ANNOUNCEMENT + _INNER_TRACEBACK + rb"(?:" + _CHAINED + _INNER_TRACEBACK + rb"){0,5}"
    rb"(?!" + _CHAINED + rb")"
)
# A program that runs another may log each line of that one's stderr as a warning. An installed package that logs an
# import which it caught looks the same, but for the file in the first frame.
_RELAYED_CRASH = re.compile(
    rb"Traceback \(most recent call last\):\n(?P<prefix>.{1,200}?)  File "
    rb'"(?:(?![^"\n]{0,400}-packages/)(?:[^"\n]{0,400}/)?(?P<file>[^"/\n]{1,100})", line \d{1,9}, in <module>'
    rb"|.{0,400} in _run_module_as_main)\n"
)
_MOST_LINES_BETWEEN = 10
# Python ends a warning with the line of source that gave it.
_LONG_WARNING = re.compile(
    rb"Warning: .{0,1000}(?:\n(?!.{0,200}(?:Traceback |Warning: |Error: ))(?! *warn).{0,1000}){1,12}"
    rb"\n  warn(?:ings\.warn)?\("
)


def is_warning(line: str) -> bool:
    """Tell whether a line is a warning or a mere note. A note may pass on another program's error, and is none then."""
    levels = [mark.lastgroup for mark in _LEVEL.finditer(line)]
    first = next((level for level in levels if level != "note"), "note" if levels else None)
    return first in ("warning", "note") and _FAILED_OPERATION not in line


def error_start(line: str) -> int | None:
    """Find where a line is marked as an error, if it is."""
    starts = (mark.start() for mark in _LEVEL.finditer(line) if mark.lastgroup == "error")
    return None if is_warning(line) else next(starts, None)


def with_caught_marked(text: bytes) -> bytes:
    """Drop the exceptions that Python ignored. Mark those that a program logged, and the rest of a long warning.

    A crash that another program passed on as warnings loses that level.
    """
    text = _IGNORED_EXCEPTION.sub(b"\n", b"\n" + text)
    if b"Traceback " in text:
        text = _LOGGED_EXCEPTION.sub(_marked, _with_relayed_crashes_bare(text))
    if b"\n  warn" in text:
        text = _LONG_WARNING.sub(_marked, text)
    return text[1:]


def _marked(message: re.Match[bytes]) -> bytes:
    return message[0].replace(b"\n", b"\n" + CAUGHT.encode())


def _with_relayed_crashes_bare(text: bytes) -> bytes:
    """Take a warning's prefix off each line of a traceback that starts at the top of a program."""
    parts, done = [], 0
    for crash in _RELAYED_CRASH.finditer(text):
        prefix, file = crash["prefix"], crash["file"]
        # A logger that names the traceback's own file was called where the exception was caught.
        if (file and file in prefix) or not is_warning(prefix.decode("latin-1")):
            continue
        # The prefix differs from line to line only in its time. Other lines may come between those that have it.
        same_prefix = re.compile(re.sub(rb"\d", rb"\\d", re.escape(prefix)))
        header = crash.start() - len(prefix)
        if header < done or not same_prefix.match(text, header):
            continue
        parts.append(text[done:header])
        done, strangers = header, 0
        while done < len(text) and strangers < _MOST_LINES_BETWEEN:
            end = text.find(b"\n", done) + 1 or len(text)
            relayed = same_prefix.match(text, done, end)
            line = text[relayed.end() if relayed else done : end]
            parts.append(line)
            done, strangers = end, 0 if relayed else strangers + 1
            if relayed and not line.startswith((b" ", b"Traceback ")):
                break
    return b"".join(parts) + text[done:]
