"""What is done with a run's record: before its jobs, and after."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from seatrial.causes import Finding
from seatrial.files import make_folder, write_atomically
from seatrial.history.fingerprint import merge, with_modulefile_digests
from seatrial.history.lookup import remember_history
from seatrial.history.recent_runs import read_recent_runs
from seatrial.history.store import History, record_text
from seatrial.record import RunRecord
from seatrial.reports.html import html_report
from seatrial.reports.junit import junit_xml
from seatrial.reports.notification import notify
from seatrial.reports.prometheus import prometheus_text
from seatrial.reports.scaling import scaling_csv
from seatrial.run.nightly_guard import obstacle
from seatrial.run.prune import prune
from seatrial.run.settings import Context

_MAX_HISTORY_NOTES = 5


def refusal(context: Context) -> Finding | None:
    """Why a run that has taken its folder must submit nothing."""
    # A history that cannot be written is reported at the close.
    with suppress(OSError):
        return obstacle(context.site.history, context.run_id, context.run) if context.nightly else None
    return None


def begin(context: Context, record: RunRecord, junit_copy: Path | None) -> None:
    """Leave what must stay if the run is killed. Without it, `latest` would mean the last run that ended."""
    write_record(record, junit_copy)
    with suppress(OSError):
        History(context.site.history).add(record.model_copy(update={"cases": ()}))
        remember_history(context.site.history)


def write_record(record: RunRecord, junit_copy: Path | None) -> list[str]:
    """Write junit.xml and run.json. Returns what could not be written."""
    folder = Path(record.folder)
    troubles = _write(junit_xml(record), junit_copy, folder / "junit.xml")
    return troubles + _write(record_text(record, indent=1), folder / "run.json")


def close(
    context: Context, record: RunRecord, fingerprints: Mapping[str, Sequence[dict[str, str]]], junit_copy: Path | None
) -> tuple[RunRecord, list[str]]:
    """Write every report of a run that has ended. Returns the final record, and the troubles that make it red.

    `fingerprints` holds, for each target, what each of its cases showed. The verdict is written before anything
    slow, and what fails besides it becomes a note.
    """
    site, notes = context.site, list(record.notes)
    seen = {target: with_modulefile_digests(merge(parts)) for target, parts in fingerprints.items() if parts}
    record = record.model_copy(update={"fingerprints": seen})
    history = History(site.history)
    with _noting(notes, "The history could not be read"):
        past = read_recent_runs(history, record.id)
        record = past.with_trends(past.with_changes(record))
    notes += _abridged(history.problems)
    noted = len(notes)
    with _noting(notes, f"This run could not be added to the history in {site.history}, so no baseline learns from it"):
        history.add(record)
        remember_history(site.history)

    # Nobody reads a nightly's notes, and without its history no speed is judged.
    status = record.status or int(context.nightly and len(notes) > noted)
    record = record.model_copy(update={"notes": tuple(notes), "status": status})
    troubles = write_record(record, junit_copy)
    # A run whose report was lost exits 1, and must not be announced as green.
    announced = record.model_copy(update={"status": record.status or int(bool(troubles))})
    for what, step in _afterwards(context, announced):
        with _noting(notes, what):
            notes += step()
    if len(notes) > len(record.notes):
        record = record.model_copy(update={"notes": tuple(notes)})
        troubles = write_record(record, junit_copy)
    return record, troubles


def _afterwards(context: Context, record: RunRecord) -> Iterator[tuple[str, Callable[[], list[str]]]]:
    site, folder = context.site, Path(record.folder)
    # A look at a few checks by hand must not silence the alert for a nightly that has stopped.
    monitored = site.metrics_file if not record.trial and (context.nightly or not record.partial) else None
    yield "No metrics were made", lambda: _write(prometheus_text(record), folder / "metrics.prom", monitored)
    yield "No scaling table was made", lambda: _write(scaling_csv(record), folder / "scaling.csv")
    yield "No page was made", lambda: _write(html_report(record), folder / "report.html", context.html_copy)
    yield "Nobody was notified", lambda: list(filter(None, [notify(record, site.notify, site.history)]))
    yield "Nothing was pruned", lambda: _abridged(prune(site.workdir / site.name, site.keep_runs))


@contextmanager
def _noting(notes: list[str], what: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        notes.append(f"{what}: {error.strerror or error}.")
    except Exception as error:  # noqa: BLE001 - no fault in an extra may cost the run its verdict
        notes.append(f"{what}: {type(error).__name__}: {error}")


def _write(text: str, *paths: Path | None) -> list[str]:
    troubles = []
    for path in filter(None, paths if text else ()):
        try:
            make_folder(path.parent)
            write_atomically(path, text)
        except OSError as error:
            troubles.append(f"cannot write {path}: {error.strerror or error}")
    return troubles


def _abridged(problems: Sequence[str]) -> list[str]:
    more = len(problems) - _MAX_HISTORY_NOTES
    return [*problems[:_MAX_HISTORY_NOTES], *([f"and {more} more like that"] if more > 0 else [])]
