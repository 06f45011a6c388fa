"""Seeded nights of a site, judged by the code that judges real ones. Run it for the figures in docs/baselines.md."""

import random
from datetime import datetime, timedelta, timezone

from seatrial.history.recent_runs import MIN_RUNS_READ, RecentRuns
from seatrial.history.regression import confirm, with_baselines
from seatrial.record import CaseRecord, MetricRecord, RunRecord

FIRST_NIGHT = datetime(2026, 1, 1, 2, tzinfo=timezone.utc)
HISTORY = 30


class Nights:
    """Each speed is a check of its own. A measurement has 2% noise, and one in fifty is 10 to 40% slow."""

    def __init__(self, seed, speeds, better="higher", noise=0.02, shared_noise=0.0):
        self.random = random.Random(seed)
        self.speeds, self.better, self.noise, self.shared_noise = speeds, better, noise, shared_noise
        self.records = []
        self.remeasured = 0
        for _ in range(HISTORY):
            self.night()

    def measure(self, level):
        speed = 100 * level * self.random.gauss(1, self.noise)
        if self.random.random() < 0.02:
            speed *= 1 - self.random.uniform(0.1, 0.4)
        return [MetricRecord(name="speed", value=speed if self.better == "higher" else 1 / speed, better=self.better)]

    def night(self, level=1.0):
        """For each check, whether it was red."""
        level *= self.random.gauss(1, self.shared_noise)
        past = RecentRuns(reversed(self.records[-MIN_RUNS_READ:]))

        def again():
            self.remeasured += 1
            return self.measure(level)

        cases = []
        for number in range(self.speeds):
            case = CaseRecord(id=f"test_{number}", outcome="passed", metrics=self.measure(level))
            metrics = confirm(with_baselines(case, past), again)
            outcome = "failure" if metrics[0].regressed else "passed"
            cases.append(case.model_copy(update={"metrics": metrics, "outcome": outcome}))
        started = FIRST_NIGHT + timedelta(days=len(self.records))
        self.records.append(RunRecord(id=f"{started:%Y%m%d-%H%M%S}-0000", site="s", started=started, cases=cases))
        return [case.red for case in cases]


def red_nights(sites, nights, **noise):
    """The share of healthy nights that are red, at sites with 50 speeds."""
    red = 0
    for seed in range(sites):
        site = Nights(seed, 50, **noise)
        red += sum(any(site.night()) for _ in range(nights))
    return red / (sites * nights)


def drops_caught(speeds, drop=0.1, better="higher"):
    return sum(Nights(1, speeds, better).night(1 - drop)) / speeds


def losses_when_drift_is_caught(speeds, rate, better="higher"):
    """For each speed, in rising order. 1.0 for one that was not caught by 20%."""
    site = Nights(2, speeds, better)
    caught = {}
    for night in range(1, round(0.2 / rate)):
        for number, red in enumerate(site.night(1 - rate * night)):
            if red:
                caught.setdefault(number, rate * night)
        if len(caught) == speeds:
            break
    return sorted(caught.get(number, 1.0) for number in range(speeds))


if __name__ == "__main__":
    print(f"healthy nights red, of 100 at each of 20 sites: {red_nights(20, 100):.2%}")
    print(f"10% drops caught on the first night, of 2,000: {drops_caught(2000):.1%}")
    for speeds, rate in ((300, 0.005), (50, 0.0005)):
        losses = losses_when_drift_is_caught(speeds, rate)
        print(f"{speeds} drifts of {rate:.2%} a night: caught at {losses[speeds // 2]:.1%}, at worst {losses[-1]:.1%}")
    for shared in (0.01, 0.02, 0.05):
        print(f"{shared:.0%} more noise, shared by a night: {red_nights(4, 100, shared_noise=shared):.1%} of 400 red")
    print(f"healthy nights red, of 1,095 at one site: {red_nights(1, 1095):.2%}")
