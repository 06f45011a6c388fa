"""Copying the logs of red checks to a folder that a CI server publishes."""

from __future__ import annotations

import os
from pathlib import Path

from seatrial.files import make_folder, write_atomically
from seatrial.record import RunRecord

VARIABLE = "SEATRIAL_FAILED_LOGS"
"""The environment variable that names the folder."""
MAX_LOG_BYTES = 2**20
MAX_LOGS = 100


def copy_failed_logs(record: RunRecord, folder: Path) -> list[str]:
    """Copy each log to the path that it has in the run folder. Returns what was left out."""
    named = (Path(log) for case in record.cases if case.red for job in case.jobs for log in job.logs)
    logs = [log for log in dict.fromkeys(named) if log.is_relative_to(record.folder) and log.is_file()]
    notes = [f"Only {MAX_LOGS} of {len(logs):,} logs were copied to {folder}."] if len(logs) > MAX_LOGS else []
    for log in logs[:MAX_LOGS]:
        copy = folder / log.relative_to(record.folder)
        try:
            write_atomically(make_folder(copy.parent) / copy.name, _both_ends(log))
        except OSError as error:
            notes.append(f"cannot copy {log} to {folder}: {error.strerror}")
    return notes


def _both_ends(log: Path) -> str:
    with log.open("rb") as stream:
        text = stream.read(MAX_LOG_BYTES // 2)
        if (left_out := log.stat().st_size - MAX_LOG_BYTES) > 0:
            stream.seek(left_out, os.SEEK_CUR)
            text += f"\n... {left_out:,} bytes left out ...\n".encode()
        return (text + stream.read(MAX_LOG_BYTES // 2)).decode(errors="surrogateescape")
