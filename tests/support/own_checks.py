"""A site with checks of its own, whose jobs measure what the test tells them to."""

import json
import textwrap
from datetime import datetime, timedelta

from tests.faults.staging import Gate

NEXT_READING = """
    cd "$SEATRIAL_SITE_DIR/readings"
    echo >>"$1.taken"
    head -n "$(wc -l <"$1.taken")" "$1" | tail -n 1
"""
SCRIPT = """
    reading=$(bash "$SEATRIAL_SITE_DIR/next-reading.sh" "$1")
    echo "speed $reading"
    [[ $reading != *held* ]] || bash "$SEATRIAL_SITE_DIR/hold.sh"
"""
WORKLOAD = """
    import os
    import subprocess

    import trial


    def shell(name, *arguments):
        return subprocess.check_output(["bash", os.path.join(os.environ["SEATRIAL_SITE_DIR"], name), *arguments])


    def main():
        trial.start()
        if trial.RANK:
            return
        speed, *marks = shell("next-reading.sh", trial.options["name"]).decode().split()
        trial.metric("speed", float(speed), better="higher")
        trial.fact("intact", "damaged" not in marks)
        if "held" in marks:
            shell("hold.sh")


    trial.run(main)
"""
PRELUDE = """\
import os

import pytest

from seatrial import Cause, Job, Metric, job


def measuring(name, nodes=1, **options):
    return Job("measure.py", nodes=nodes, options={"name": name, **options})


"""
DISK = """
    @job
    def disk(target):
        return measuring("disk")
"""
TEST_SPEED = """
    def test_speed(disk):
        disk.metric("speed").assert_at_least(1)
"""
TEST_INTACT = """
    def test_intact(disk):
        assert all(disk.facts("intact"))
"""


def give_home(admin):
    """Keep the admin's jobs away from the real home folder and its login profile."""
    home = admin.folder / "home"
    home.mkdir(exist_ok=True)
    admin.env["HOME"] = str(home)
    return admin


class OwnChecks:
    """The site file is mine.yaml, and the tests are in checks/. Jobs go to Slurm if the admin is on a cluster."""

    def __init__(self, admin, **settings):
        self.admin = give_home(admin)
        self.folder = admin.folder / "checks"
        self.history = admin.folder / "history/mine"
        self.gate = Gate(admin)
        admin.write("next-reading.sh", NEXT_READING)
        admin.write("measure.sh", SCRIPT)
        admin.write("hold.sh", f"{{ {self.gate.line}; }} >/dev/null\n")
        self._settings = {
            "scheduler": "slurm" if admin.lab else "local",
            "workdir": "work",
            "history": "history",
            "scripts": {"nothing": {"run": "true"}},
        }
        self.configure(**settings)

    def configure(self, **settings):
        self._settings |= settings
        self.site = self.admin.site(self._settings)

    def write(self, *parts, name="test_mine.py"):
        """Write a test file. In it, `measuring(NAME)` is a Job that reports the next reading of NAME."""
        path = self.admin.write(self.folder / name, PRELUDE + "\n".join(map(textwrap.dedent, parts)))
        self.admin.write(path.with_name("measure.py"), WORKLOAD)
        return path

    def will_measure(self, **readings):
        """Give each name the readings that its jobs report in turn. The last one repeats.

        A reading is a speed. After it, `damaged` makes the fact `intact` false, and `held` makes the job wait at the
        gate once it has reported.
        """
        for name, values in readings.items():
            lines = values if isinstance(values, list) else [values]
            self.admin.write(f"readings/{name}", "".join(f"{line}\n" for line in lines))
            self.admin.write(f"readings/{name}.taken", "")

    def jobs_run(self, name):
        """How many jobs have taken a reading since `will_measure`."""
        return (self.admin.folder / f"readings/{name}.taken").read_text().count("\n")

    def start(self, *arguments, paths=None, **options):
        paths = [self.folder] if paths is None else paths
        return self.admin.start_pytest(self.site, *paths, *arguments, **{"site_dir": False, **options})

    def run(self, *arguments, **options):
        return self.start(*arguments, **options).wait()

    def learn(self, *arguments, **options):
        """Make the ten runs that a baseline takes: one real run, and nine copies of its record."""
        run = self.run(*arguments, **options).expect(0)
        self.copy_record(run, 9)
        return run

    def copy_record(self, run, copies):
        """Add copies of a run to the history, as if they had started just before it."""
        record = json.loads((self.history / f"{run.record['id']}.json").read_text())
        started = datetime.fromisoformat(record["started"].replace("Z", "+00:00"))
        for number in range(1, copies + 1):
            earlier = (started - timedelta(microseconds=number)).isoformat()
            copy = record | {"id": f"{record['id']}{number}", "started": earlier}
            (self.history / f"{copy['id']}.json").write_text(json.dumps(copy))


def measuring_script(name):
    """The settings of a script that prints the next reading of this name."""
    return {
        "run": f'bash "$SEATRIAL_SITE_DIR/measure.sh" {name}',
        "metrics": {"speed": {"pattern": r"speed (\d+)", "better": "higher"}},
    }


def by_function(run):
    """A run's verdicts by test function, where each function has one case."""
    verdicts = {name.partition("[")[0]: verdict for name, verdict in run.verdicts.items()}
    assert len(verdicts) == len(run.cases), run.verdicts
    return verdicts


def recorded_metric(run, case, name):
    """A metric as run.json has it, from the only case whose id holds the text `case`."""
    (found,) = (each for each in run.record["cases"] if case in each["id"])
    (metric,) = (each for each in found["metrics"] if each["name"] == name)
    return metric
