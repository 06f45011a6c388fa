"""Running the surveys of all node types side by side, a step at a time."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence

from seatrial.causes import Finding
from seatrial.sweep.rounds import GroupSweep, Round
from seatrial.sweep.submission import Batch, Feeder


class Driver:
    def __init__(self, surveys: Sequence[GroupSweep], feeder: Feeder, on_end: Callable[[GroupSweep], None]) -> None:
        self._feeder, self._on_end = feeder, on_end
        self._open: dict[GroupSweep, tuple[Iterator[Round], Batch | None]] = {s: (s.rounds(), None) for s in surveys}

    @property
    def done(self) -> bool:
        return not self._open

    def step(self) -> None:
        if self.done:
            return
        for survey, (rounds, batch) in list(self._open.items()):
            if batch and batch.left:
                continue
            round = None if survey.stopped else next((round for round in rounds if round.jobs), None)
            if round is None:
                self._end(survey)
            else:
                self._open[survey] = rounds, self._feeder.begin(survey, round)
        self._feeder.step()

    def close(self, finding: Finding) -> None:
        """After the dispatcher has ended all jobs."""
        self._feeder.collect()
        for survey in list(self._open):
            survey.stopped = finding
            self._end(survey)

    def _end(self, survey: GroupSweep) -> None:
        del self._open[survey]
        self._on_end(survey)
