"""A site's history folder: one JSON file a run, never rewritten by another run, so it needs no lock."""

from __future__ import annotations

import json
import os
import re
import secrets
from collections.abc import Iterator
from datetime import datetime
from itertools import groupby
from pathlib import Path
from typing import TypeVar

from pydantic import ValidationError

from seatrial.files import make_folder, write_atomically
from seatrial.record import FORMAT, Record, RunRecord

MAX_RECORD_BYTES = 100 * 2**20

Stored = TypeVar("Stored", bound=Record)

_SECOND = len("20260302-020000")
_RUN_ID = re.compile(r"\d{8}-\d{6}-\w+")


class RecordError(Exception):
    """A run that cannot be found or read. The text names the file and the reason."""


class AcceptedLevel(Record):
    case: str
    metric: str
    values: tuple[float, ...]
    unit: str = ""
    work: dict[str, str]


class Acceptance(Record):
    """An admin's word that the speeds of one run are the new normal."""

    format: int = FORMAT
    run: str
    started: datetime
    """That run's start."""
    time: datetime
    user: str
    reason: str
    levels: tuple[AcceptedLevel, ...]


def read_record(path: Path) -> RunRecord:
    return _read(path, RunRecord)


def record_text(record: Record, indent: int | None = None) -> str:
    try:
        return record.model_dump_json(indent=indent) + "\n"
    except ValueError:
        # json, unlike pydantic, can write the lone surrogates that stand for undecodable bytes in a path.
        return json.dumps(record.model_dump(mode="json"), indent=indent) + "\n"


def write_record(path: Path, record: RunRecord) -> None:
    write_atomically(path, record_text(record))


class History:
    """A site's stored runs and acceptances. Files that cannot be read are passed over, and named in `problems`."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.problems: list[str] = []
        self.bytes_read = 0
        self._trials = folder / "trials"
        self._accepted = folder / "accepted"

    def add(self, record: RunRecord) -> None:
        cases = tuple(
            case.model_copy(update={"metrics": tuple(m.model_copy(update={"trend": ()}) for m in case.metrics)})
            if any(metric.trend for metric in case.metrics)
            else case
            for case in record.cases
        )
        # Every run reads dozens of earlier ones, so the thousands of nodes that passed a sweep go without details.
        brief: dict[str, tuple[()]] = {"jobs": (), "metrics": ()}
        cases = tuple(case.model_copy(update=brief) if case.node and not case.red else case for case in cases)
        folder = make_folder(self._trials if record.trial else self.folder)
        write_record(folder / f"{record.id}.json", record.model_copy(update={"cases": cases, "resolved_site": {}}))

    def newest_first(self, *, trials: bool = False) -> Iterator[RunRecord]:
        """Reads a record only when it is asked for."""
        folders = [self.folder, self._trials] if trials else [self.folder]
        files = sorted(((name, folder) for folder in folders for name in self._names(folder)), reverse=True)
        for _, same_second in groupby(files, key=lambda file: file[0][:_SECOND]):
            records = [self._try(folder / name, RunRecord) for name, folder in same_second]
            yield from sorted(filter(None, records), key=lambda record: record.started.timestamp(), reverse=True)

    def get(self, run_id: str) -> RunRecord | None:
        paths = [folder / f"{run_id}.json" for folder in (self.folder, self._trials)]
        found = [path for path in paths if _RUN_ID.fullmatch(run_id) and os.path.exists(path)]
        return self._try(found[0], RunRecord) if found else None

    def accept(self, acceptance: Acceptance) -> None:
        name = f"{acceptance.time:%Y%m%d-%H%M%S}-{secrets.token_hex(4)}.json"
        write_atomically(make_folder(self._accepted) / name, record_text(acceptance))

    def acceptances(self) -> list[Acceptance]:
        """Every acceptance, oldest first."""
        found = [self._try(self._accepted / name, Acceptance) for name in self._names(self._accepted)]
        return sorted(filter(None, found), key=lambda acceptance: acceptance.time.timestamp())

    def _names(self, folder: Path) -> list[str]:
        try:
            return [name for name in os.listdir(folder) if name.endswith(".json") and not name.startswith(".")]
        except FileNotFoundError:
            return []
        except OSError as error:
            self.problems.append(f"the history in {folder} cannot be read: {error.strerror}")
            return []

    def _try(self, path: Path, model: type[Stored]) -> Stored | None:
        try:
            record = _read(path, model)
            self.bytes_read += path.stat().st_size
        except (RecordError, OSError) as error:
            self.problems.append(f"{error}; it was passed over")
            return None
        return record


def _read(path: Path, model: type[Stored]) -> Stored:
    try:
        if path.stat().st_size > MAX_RECORD_BYTES:
            raise RecordError(f"{path} is larger than {MAX_RECORD_BYTES >> 20} MiB, the limit for a record")
        if not path.is_file():
            raise RecordError(f"{path} is not a file")
        data = json.loads(path.read_bytes())
    except OSError as error:
        raise RecordError(f"{path} cannot be read: {error.strerror}") from error
    except (ValueError, RecursionError) as error:
        raise RecordError(f"{path} is damaged: it is not JSON ({error})") from error
    version = data.get("format") if isinstance(data, dict) else None
    if not isinstance(version, int):
        raise RecordError(f"{path} is not a Seatrial record: it has no format number")
    if version > FORMAT:
        raise RecordError(f"{path} has the newer format {version}, and this Seatrial reads up to format {FORMAT}")
    try:
        return model.model_validate(data)
    except ValidationError as error:
        first = error.errors()[0]
        raise RecordError(f"{path} is damaged: {'.'.join(map(str, first['loc']))}: {first['msg']}") from error
