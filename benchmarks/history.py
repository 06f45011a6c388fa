"""What ten years of nightly runs add to the next one. Exits with 1 if that is a second of CPU time or more."""

from __future__ import annotations

import json
import os
import random
import shutil
import subprocess
import sys
import tempfile
from datetime import timedelta
from pathlib import Path

from seatrial.history.store import History, read_record
from seatrial.record import RunRecord

NIGHTS, CHECKS, SPEEDS_A_CHECK, REPEATS = 3653, 10, 5, 3
TARGETS, PACKAGES = 4, 300
TIMED_PYTEST = "import pytest, time; status = pytest.main(); print(time.process_time()); raise SystemExit(status)"


def write_site(folder: Path) -> None:
    metrics = {f"speed{n}": {"pattern": r"speed (\d+)", "better": "higher"} for n in range(SPEEDS_A_CHECK)}
    scripts = {f"check{n}": {"run": "echo speed 100", "metrics": metrics} for n in range(CHECKS)}
    site = {"scheduler": "local", "workdir": "work", "history": "history", "scripts": scripts}
    folder.mkdir()
    (folder / "bench.yaml").write_text(json.dumps(site))


def run(folder: Path) -> tuple[float, RunRecord]:
    """The CPU seconds of one `pytest --site` itself, without its jobs, and its record."""
    environment = {**os.environ, "XDG_STATE_HOME": str(folder / "state")}
    environment.pop("PYTHONDONTWRITEBYTECODE", None)
    command = [sys.executable, "-c", TIMED_PYTEST, "--site=bench.yaml"]
    done = subprocess.run(command, cwd=folder, env=environment, check=True, stdout=subprocess.PIPE, text=True)
    seconds = float(done.stdout.splitlines()[-1])
    return seconds, read_record(folder / "work/bench/latest/run.json")


def add_years(folder: Path, real: RunRecord) -> None:
    """Copies of a real record, with noise and with stacks of a real size, and the pruned folder that each run left."""
    history, chance = History(folder / "history/bench"), random.Random(0)
    for night in range(1, NIGHTS + 1):
        started = real.started - timedelta(days=night)
        stack = {f"package library-{n}": f"1.{n}.{night // 30}" for n in range(PACKAGES)}
        stacks = dict.fromkeys([*real.fingerprints, *(f"target{n}" for n in range(1, TARGETS))], stack)
        cases = tuple(
            case.model_copy(
                update={"metrics": tuple(m.model_copy(update={"value": chance.gauss(100, 1)}) for m in case.metrics)}
            )
            for case in real.cases
        )
        run_id = f"{started:%Y%m%d-%H%M%S}-0000"
        history.add(real.model_copy(update={"id": run_id, "started": started, "cases": cases, "fingerprints": stacks}))
        (folder / "work/bench" / run_id).mkdir(parents=True)


def main() -> int:
    with tempfile.TemporaryDirectory() as scratch:
        new, old = Path(scratch, "new"), Path(scratch, "old")
        write_site(new)
        write_site(old)
        add_years(old, run(new)[1])
        megabytes = sum(path.stat().st_size for path in old.glob("history/bench/*.json")) / 1e6
        without, with_years = [], []
        for _ in range(REPEATS):
            shutil.rmtree(new / "history")
            without.append(run(new)[0])
            seconds, record = run(old)
            with_years.append(seconds)
    baselines = [metric.baseline for case in record.cases for metric in case.metrics]
    if not all(baseline and baseline.level for baseline in baselines):
        raise SystemExit("The run did not use its history, so the figure would mean nothing.")
    added = min(with_years) - min(without)
    print(f"{CHECKS} checks with {len(baselines)} speeds; CPU seconds of the harness, the least of {REPEATS}")
    print(f"{min(without):6.2f}  with no history")
    print(f"{min(with_years):6.2f}  after {NIGHTS:,} nights ({megabytes:.0f} MB)")
    print(f"{added:6.2f}  added; the target is under 1")
    return int(added >= 1)


if __name__ == "__main__":
    sys.exit(main())
