"""report.html: one page with no script and nothing to fetch, bounded in size whatever the run's."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import dataclass
from datetime import timezone
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import jinja2

from seatrial.history.fingerprint import entries
from seatrial.history.regression import amount, relative_change, standing
from seatrial.hosts import fold_hosts
from seatrial.logs import printable
from seatrial.record import CaseRecord, MetricRecord, RunRecord
from seatrial.reports import nodes, plots, trends
from seatrial.reports.headline import LOCAL_NODES, headline
from seatrial.reports.root_causes import root_causes
from seatrial.reports.scaling import scaling_tables
from seatrial.text import counted

MOST = {"roots": 20, "failures": 100, "rows": 300, "targets": 40, "plots": 6, "tables": 40, "speeds": 200, "notes": 50}
"""How many of each the page shows. Red ones come first, and the page says how many it left out."""
_MAX_TEXT = 4000
_RANK = {"failure": 0, "error": 1, "skipped": 2, "passed": 3}


@dataclass(frozen=True)
class OutcomeGrid:
    targets: list[str]
    rows: list[tuple[str, dict[str, CaseRecord]]]
    left_out: int


def html_report(record: RunRecord) -> str:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent / "page"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=_plain,
        optimized=False,  # Each template is used once, so folding its constants costs more than it saves.
    )
    environment.filters.update(amount=amount, counted=counted, hosts=fold_hosts, standing=standing, unquote=unquote)
    environment.globals.update(plots=plots, trends=trends, relative_change=relative_change, entries=entries, most=MOST)
    roots = root_causes(record)
    red = [root.cases[0] for root in roots] + [case for root in roots for case in root.cases[1:]]
    checks = record.model_copy(update={"cases": tuple(case for case in record.cases if not case.node)})
    red_first = sorted(checks.cases, key=lambda case: not case.red)
    measured = [(case, metric) for case in red_first for metric in case.metrics]
    tables = sorted(scaling_tables(record), key=lambda table: all(row.outcome != "failure" for row in table.rows))
    return environment.get_template("report.html.j2").render(
        record=record,
        started=record.started.astimezone(timezone.utc),
        took=_duration(record),
        headline=headline(record),
        count=Counter(case.outcome for case in record.cases),
        local_nodes=LOCAL_NODES if record.scheduler == "local" and LOCAL_NODES not in record.notes else "",
        roots=roots,
        red=red,
        anchors={case.id: f"failure-{number}" for number, case in enumerate(red[: MOST["failures"]], 1)},
        maps=nodes.node_maps(record),
        suspects=nodes.suspects(record),
        grid=_grid(checks),
        skipped=[case for case in checks.cases if case.outcome == "skipped" and not case.echo_of],
        tables=tables,
        learners=_learners(red_first),
        speeds=sorted((pair for pair in measured if pair[1].better), key=_slow_first),
        figures=[pair for pair in measured if not pair[1].better],
    )


def _plain(value: Any) -> Any:
    if type(value) is not str:
        return value
    return printable(value if len(value) <= _MAX_TEXT else f"{value[:_MAX_TEXT]} [cut]")


def _duration(record: RunRecord) -> str:
    if record.ended is None:
        return ""
    seconds = round(record.ended.timestamp() - record.started.timestamp())
    hours, minutes = divmod(seconds // 60, 60)
    if hours:
        return f"{hours} h {minutes} min"
    return f"{minutes} min" if minutes > 1 else f"{seconds} s"


def _slow_first(pair: tuple[CaseRecord, MetricRecord]) -> tuple[bool, bool]:
    """Sort the speeds that regressed first, and those whose baseline is still learning last."""
    metric = pair[1]
    return not metric.regressed, metric.baseline is None or metric.baseline.level is None


def _learners(cases: list[CaseRecord]) -> list[CaseRecord]:
    """Pick one check for each job that has learning curves."""
    by_job: dict[str, CaseRecord] = {}
    for case in cases:
        if any(case.curves.values()):
            by_job.setdefault(case.jobs[0].script or case.id if case.jobs else case.id, case)
    return list(by_job.values())


def _grid(record: RunRecord) -> OutcomeGrid:
    rows: dict[str, dict[str, CaseRecord]] = {}
    for case in record.cases:
        label = _row_label(case)
        rows.setdefault(case.id if case.target in rows.get(label, {}) else label, {})[case.target] = case
    targets = list(dict.fromkeys(case.target for case in record.cases))
    if len(targets) > MOST["targets"]:
        troubled = {case.target for case in record.cases if case.red}
        targets = sorted(targets, key=lambda target: target not in troubled)[: MOST["targets"]]
    shown = [(label, cells) for label, cells in rows.items() if not cells.keys().isdisjoint(targets)]
    if len(shown) > MOST["rows"]:
        shown = sorted(shown, key=lambda row: min(_RANK[case.outcome] for case in row[1].values()))[: MOST["rows"]]
    return OutcomeGrid(
        targets, shown, len(record.cases) - sum(target in cells for _, cells in shown for target in targets)
    )


def _row_label(case: CaseRecord) -> str:
    """Label a check's row: test_throughput[tf@gpu/resnet/2n] is "throughput, resnet, 2 nodes" in the column tf@gpu."""
    function, _, parameters = case.name.removesuffix("]").partition("[")
    parts = [unquote(part.strip("-")) for part in parameters.replace(case.target, "", 1).split("/")]
    words = [counted(int(part[:-1]), "node") if re.fullmatch(r"[0-9]{1,9}n", part) else part for part in parts]
    return ", ".join([function.removeprefix("test_").replace("_", " "), *filter(None, words)])
