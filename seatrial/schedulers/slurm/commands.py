"""Running Slurm's commands, unaffected by the caller's environment."""

from __future__ import annotations

import math
import os
import shutil
import signal
import subprocess
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from seatrial.environment import job_environment
from seatrial.files import job_umask
from seatrial.schedulers.protocol import NotInstalled, Unreachable

_HURRIED_SECONDS = 5.0
"""What is left to a command that is under way when the run is stopped."""
# These are options and filters to Slurm's commands, or describe a job that we are running in.
_STEERING = ("SLURM_", "SBATCH_", "SRUN_", "SALLOC_", "SQUEUE_", "SACCT_", "SINFO_", "SCANCEL_", "SCONTROL_")
_CREDENTIALS = ("SLURM_JWT", "SLURM_SACK_SOCKET")
"""sbatch needs them too. The job's script drops them."""
_NEEDED = ("SLURM_CONF", "SLURM_CONF_SERVER", *_CREDENTIALS)


@dataclass(frozen=True)
class Answer:
    status: int
    out: str
    err: str

    @property
    def words(self) -> str:
        return (self.err.strip() or self.out.strip() or f"exit status {self.status}")[-4000:]


class Client:
    """Runs Slurm's commands. Only sbatch gets the clean environment that a job starts from."""

    def __init__(self, pass_env: Iterable[str] = ()) -> None:
        self._query_environment = {
            name: value for name, value in os.environ.items() if name in _NEEDED or not name.startswith(_STEERING)
        }
        self._job_environment = job_environment(pass_env, withheld=_STEERING)
        self._job_environment |= {name: os.environ[name] for name in _CREDENTIALS if name in os.environ}
        self._umask = job_umask()
        self._programs: dict[str, str | None] = {}
        self._hurried_at = -math.inf

    def hurry(self) -> None:
        self._hurried_at = time.monotonic()

    def output(self, program: str, *arguments: str, timeout: float = 60) -> str:
        """What a command prints. Raises Unreachable if it fails."""
        answer = self.run(program, *arguments, timeout=timeout)
        if answer.status != 0:
            raise Unreachable(answer.words)
        return answer.out

    def run(self, program: str, *arguments: str, timeout: float = 60, variables: Mapping[str, str] = {}) -> Answer:
        """Run a command. Raises Unreachable if it gives no answer in time."""
        if program not in self._programs:
            self._programs[program] = shutil.which(program)
        path = self._programs[program]
        if path is None:
            raise NotInstalled(f"{program} is not on PATH; is this a login node of the cluster?")
        environment = self._query_environment
        if program == "sbatch":
            tools = str(Path(path).parent)
            environment = {**self._job_environment, **variables, "SEATRIAL_SLURM_BIN": tools}
            environment["PATH"] += f":{tools}"
        try:
            # A session of its own keeps Ctrl-C from cutting a submission or a cancellation short.
            process = subprocess.Popen(
                [path, *arguments],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                env=environment,
                umask=self._umask,
                start_new_session=True,
            )
        except OSError as error:
            raise Unreachable(f"{program} could not be started: {error}") from error
        with process:
            return self._await(process, program, timeout)

    def _await(self, process: subprocess.Popen[bytes], program: str, timeout: float) -> Answer:
        began = time.monotonic()
        while True:
            with suppress(subprocess.TimeoutExpired):
                out, err = process.communicate(timeout=0.25)
                return Answer(process.returncode, out.decode(errors="replace"), err.decode(errors="replace"))
            waited = time.monotonic() - began
            if waited > timeout or (began <= self._hurried_at and waited > _HURRIED_SECONDS):
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
                raise Unreachable(f"{program} gave no answer in {waited:.0f} s")


def on_cluster(cluster: str | None) -> list[str]:
    """The option that picks a cluster. It is left out for the usual one, as it fails without accounting."""
    return [f"--clusters={cluster}"] if cluster else []
