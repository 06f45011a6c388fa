"""Running the sweeps of all node types side by side, a step at a time."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence

from seatrial.causes import Finding
from seatrial.sweep.rounds import GroupSweep, Round
from seatrial.sweep.submission import Batch, SweepSubmitter


class SweepDriver:
    def __init__(
        self, sweeps: Sequence[GroupSweep], submitter: SweepSubmitter, on_end: Callable[[GroupSweep], None]
    ) -> None:
        self._submitter, self._on_end = submitter, on_end
        self._open: dict[GroupSweep, tuple[Iterator[Round], Batch | None]] = {s: (s.rounds(), None) for s in sweeps}

    @property
    def done(self) -> bool:
        return not self._open

    def step(self) -> None:
        if self.done:
            return
        for sweep, (rounds, batch) in list(self._open.items()):
            if batch and batch.left:
                continue
            round = None if sweep.stopped else next((round for round in rounds if round.jobs), None)
            if round is None:
                self._end(sweep)
            else:
                self._open[sweep] = rounds, self._submitter.begin(sweep, round)
        self._submitter.step()

    def close(self, finding: Finding) -> None:
        """End the sweeps that are still open, after the dispatcher has ended all jobs."""
        self._submitter.collect()
        for sweep in list(self._open):
            sweep.stopped = finding
            self._end(sweep)

    def _end(self, sweep: GroupSweep) -> None:
        del self._open[sweep]
        self._on_end(sweep)
