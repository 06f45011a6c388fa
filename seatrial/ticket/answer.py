"""All that is known of a user's job, in lines for a terminal and as JSON."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from seatrial.causes import Finding
from seatrial.diagnosis.advice import advice_for
from seatrial.history.store import History
from seatrial.hosts import fold_hosts
from seatrial.logs import printable
from seatrial.reports.columns import minute, paragraph
from seatrial.schedulers.slurm.any_job import JobFacts
from seatrial.text import duration
from seatrial.ticket.job_cause import JobDiagnosis
from seatrial.ticket.node_news import RUNS_READ, NodeNews
from seatrial.ticket.own_run import OwnRun

_MOST_NEWS, _MOST_CHECKS, _MOST_LOGS = 12, 20, 4


@dataclass(frozen=True)
class TicketAnswer:
    job: JobFacts
    own: OwnRun | None
    diagnosis: JobDiagnosis
    history: History | None
    news: Sequence[NodeNews]

    def data(self) -> dict[str, Any]:
        job, diagnosis = self.job, self.diagnosis
        times = {name: time and time.isoformat() for name, time in (("started", job.started), ("ended", job.ended))}
        return {
            **self._finding_data(diagnosis.finding),
            "also": diagnosis.also and self._finding_data(diagnosis.also),
            "job": {name: getattr(job, name) for name in ("id", "name", "user", "state", "exit_code", "nodes")} | times,
            "logs": diagnosis.logs,
            "unread": diagnosis.unread,
            "run": self.own and _run_data(self.own),
            "history": self.history and str(self.history.folder),
            "seen": [asdict(news) | {"time": news.time.isoformat()} for news in self.news],
        }

    def lines(self, width: int) -> list[str]:
        facts = [line for label, text in self._facts() for line in paragraph(text, width, f"{label:7}")]
        parts = [facts, *self._causes(width), list(self._checks(width)), list(self._nodes(width))]
        return [line for part in parts if part for line in ("", *part)][1:]

    def _facts(self) -> Iterator[tuple[str, str]]:
        job = self.job
        yield "Job", f"{job.id} ({job.name}) of {job.user}"
        yield "State", ", ".join(filter(None, [job.state, job.reason, job.exit_code and f"exit code {job.exit_code}"]))
        if job.started:
            took = f", for {duration((job.ended - job.started).total_seconds())}" if job.ended else ""
            yield "Ran", f"on {fold_hosts(job.nodes)} from {minute(job.started)}{took}"
        for logs in (self.diagnosis.logs, self.diagnosis.unread):
            yield from (("Log", log) for log in logs[:_MOST_LOGS])
            if len(logs) > _MOST_LOGS:
                yield "Log", f"and {len(logs) - _MOST_LOGS:,} more; --json lists all"

    def _causes(self, width: int) -> Iterator[list[str]]:
        job, diagnosis = self.job, self.diagnosis
        if diagnosis.finding:
            yield self._finding_lines(diagnosis.finding, "", width)
        if diagnosis.also:
            yield self._finding_lines(diagnosis.also, "The log also shows: ", width)
        if not job.started:
            yield ["The job has not started, so it has no log."]
        elif self.own and self.own.occupants:
            return
        elif not diagnosis.logs:
            yield ["No log was read. If you know where it is, name it:", f"  seatrial diagnose --job {job.id} FILE"]
        elif not diagnosis.finding:
            some = "What could be read of the logs" if diagnosis.unread else "The log"
            yield [f"{some} shows no failure{'' if job.ending else ' so far'}."]

    def _finding_data(self, finding: Finding | None) -> dict[str, Any]:
        if finding is None:
            return {"cause": None, "evidence": [], "advice": ""}
        advice = finding.advice or advice_for(finding.cause, own_job=self.own is not None)
        return {"cause": finding.cause, "evidence": finding.evidence, "advice": advice}

    def _finding_lines(self, finding: Finding, start: str, width: int) -> list[str]:
        lines = paragraph(f"{start}[{finding.cause}] {finding.summary}", width)
        lines += [printable(f"    {line}") for line in finding.evidence]
        return lines + paragraph(self._finding_data(finding)["advice"], width)

    def _checks(self, width: int) -> Iterator[str]:
        if self.own is None:
            return
        record, occupants = self.own.record, self.own.occupants
        what = "had a turn in this allocation" if self.own.shared else "used this job"
        words = f"these checks {what}:" if occupants else f"no check on record {what}."
        yield from paragraph(f"In Seatrial's run {record.id} of {record.site}, {words}", width)
        for each in occupants[:_MOST_CHECKS]:
            yield from paragraph(each.name, width, f"  {each.state:8} ")
            yield from paragraph(each.message, width, " " * 13)
        if len(occupants) > _MOST_CHECKS:
            yield f"  and {len(occupants) - _MOST_CHECKS:,} more; --json lists all"
        yield printable(record.folder)

    def _nodes(self, width: int) -> Iterator[str]:
        if not self.job.nodes:
            return
        if self.history is None:
            yield "To learn what Seatrial has seen on these nodes, give --site."
            return
        yield from paragraph(f"On these nodes, by the history of {self.history.folder.name}:", width)
        groups: dict[tuple[bool, str], list[str]] = {}
        for news in self.news:
            words = f"the {news.source} of {minute(news.time)}: {news.message or 'passed'}"
            groups.setdefault((news.state == "passed", words), []).append(news.node)
        for (_, words), nodes in sorted(groups.items())[:_MOST_NEWS]:
            yield from paragraph(f"{fold_hosts(nodes)} in {words}", width, "  ", "    ")
        if len(groups) > _MOST_NEWS:
            yield f"  and {len(groups) - _MOST_NEWS:,} more; --json lists all"
        if unseen := set(self.job.nodes) - {news.node for news in self.news}:
            words = f"not tested by a sweep or a nightly in the last {RUNS_READ} runs"
            yield from paragraph(f"{fold_hosts(unseen)}: {words}", width, "  ", "    ")


def _run_data(own: OwnRun) -> dict[str, Any]:
    checks = [
        {"name": each.name, "state": each.state, "cause": each.finding and each.finding.cause, "message": each.message}
        for each in own.occupants
    ]
    return {"id": own.record.id, "folder": own.record.folder, "shared": own.shared, "checks": checks}
