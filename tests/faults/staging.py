"""Small sites whose jobs end when the test says so."""

import shlex
import shutil


def scripts(admin, runs, **settings):
    """A site of command lines. A run may be a string, or a script's whole settings."""
    named = {name: run if isinstance(run, dict) else {"run": run} for name, run in runs.items()}
    return admin.site({"workdir": str(admin.folder / "work"), "scripts": named, **settings})


class Gate:
    """A job running `line` prints its result, and waits until the gate opens."""

    def __init__(self, admin, name="gate"):
        self.path = admin.folder / name
        self.path.mkdir()
        folder = shlex.quote(str(self.path))
        self.line = (
            f"echo speed 5; touch {folder}/job-$SLURM_JOB_ID$SEATRIAL_JOB_ID-$SEATRIAL_RANK;"
            f" until [ -e {folder}/open ]; do sleep 0.2; done"
        )
        self.script = {"run": self.line, "metrics": {"speed": {"pattern": r"speed (\d+)", "min": 1}}}

    def arrived(self, count=1):
        """The ids of the jobs that have reached it, once `count` ranks have."""
        ranks = [path.name.split("-")[1] for path in self.path.glob("job-*")]
        return sorted(set(ranks), key=int) if len(ranks) >= count else None

    def open(self):
        (self.path / "open").touch()


def verdicts(run):
    """By script name."""
    return {name.rstrip("]").rpartition("/")[2]: verdict for name, verdict in run.verdicts.items()}


def program_for_slurm(folder, name, body):
    """A shell script for slurm.conf to name, such as a prolog. `folder` lies beside the cluster's."""
    path = folder / name
    path.write_text(f"#!/bin/bash\nPATH=/usr/bin:/usr/sbin:/bin:/sbin\n{body}\n")
    path.chmod(0o755)
    return path


def sweepable(admin, stack, **settings):
    """A site with the framework that starts soonest, whose sweep has no pairs."""
    stacks = {"jax": {"python": str(stack("jax") / "bin/python"), "packages": ["jax"]}}
    return admin.site({"stacks": stacks, "sweep": {"pairs": False} | settings.pop("sweep", {}), **settings})


def cause_of_too_many_nodes(lab):
    """Slurm 24.11 refuses a job that is wider than its partition. The others leave it in the queue."""
    return "submit-rejected" if lab.release == "24.11" else "never-started"


def wrap(admin, program, body):
    """Put a site's own wrapper before a Slurm command. `$real` is the command itself."""
    path = admin.write(f"bin/{program}", f"#!/bin/bash\nreal={shutil.which(program)}\n{body}\n")
    path.chmod(0o755)
    if not admin.env["PATH"].startswith(str(path.parent)):
        admin.env["PATH"] = f"{path.parent}:{admin.env['PATH']}"
