"""Score `seatrial diagnose` against labelled logs.

Each argument is a .jsonl file of {"id", "cause", "log"}, a log named CAUSE.*.log, or a folder to search for both.
The label `benign` means a healthy run, and `A-or-B` accepts either cause.
"""

from __future__ import annotations

import io
import json
import sys
from collections.abc import Iterator
from pathlib import Path

from seatrial.diagnosis.log_analysis import diagnose_log
from seatrial.logs import blocks

TARGET = 0.9


def samples(path: Path) -> Iterator[tuple[str, str, bytes]]:
    """Name, label and log."""
    if path.is_dir():
        for file in sorted([*path.rglob("*.jsonl"), *path.rglob("*.log")]):
            # Such a folder is for score_gpu_output.py.
            if not file.with_name("labels.jsonl").exists():
                yield from samples(file)
    elif path.suffix == ".jsonl":
        for line in filter(str.strip, path.read_text(encoding="utf-8").split("\n")):
            sample = json.loads(line)
            yield sample["id"], sample["cause"], sample["log"].encode("utf-8", "replace")
    else:
        yield path.name, path.name.partition(".")[0], path.read_bytes()


def main(paths: list[Path]) -> int:
    if not paths or not all(path.exists() for path in paths):
        sys.exit(f"usage: score_diagnosis.py PATH...\n\n{__doc__}")
    right = total = benign = blamed = 0
    for name, label, log in (sample for path in paths for sample in samples(path)):
        finding = diagnose_log(blocks(io.BytesIO(log)))
        reported = finding.cause.value if finding else "benign"
        total += 1
        benign += label == "benign"
        if reported in label.split("-or-"):
            right += 1
        else:
            blamed += label == "benign"
            print(f"{name}: labelled {label}, reported {reported}" + (f": {finding.summary}" if finding else ""))
    if not total:
        sys.exit("no labelled logs were found")
    print(f"{right} of {total} right ({right / total:.1%}); {blamed} of {benign} benign logs given a cause")
    return int(right < TARGET * total or blamed > 0)


if __name__ == "__main__":
    sys.exit(main([Path(argument) for argument in sys.argv[1:]]))
