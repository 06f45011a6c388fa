"""The causes that a check can end with, and the finding that carries one."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum
from typing import NoReturn


class Cause(str, Enum):
    """Why a check is not green. The values are a contract: admins script against them."""

    MODULE_MISSING = "module-missing"
    MODULE_CONFLICT = "module-conflict"
    PYTHON_PACKAGE_MISSING = "python-package-missing"
    VERSION_MISMATCH = "version-mismatch"
    ABI_MISMATCH = "abi-mismatch"
    CPU_INSTRUCTION = "cpu-instruction"
    CUDA_LIBRARY_MISSING = "cuda-library-missing"
    COMPILER = "compiler"
    CUDNN_MISMATCH = "cudnn-mismatch"
    DRIVER_MISMATCH = "driver-mismatch"
    GPU_NOT_VISIBLE = "gpu-not-visible"
    GPU_MISMATCH = "gpu-mismatch"
    GPU_ARCH_UNSUPPORTED = "gpu-arch-unsupported"
    GPU_FAULT = "gpu-fault"
    GPU_OUT_OF_MEMORY = "gpu-out-of-memory"
    HOST_OUT_OF_MEMORY = "host-out-of-memory"
    RESOURCE_LIMIT = "resource-limit"
    HOROVOD_BUILD = "horovod-build"
    KERAS_MISMATCH = "keras-mismatch"
    MPI_LAUNCH = "mpi-launch"
    NETWORK = "network"
    SLOW_TRANSPORT = "slow-transport"
    BAD_BINDING = "bad-binding"
    CONTAINER = "container"
    FILESYSTEM = "filesystem"
    DATA_DOWNLOAD = "data-download"
    TIME_LIMIT = "time-limit"
    STALLED = "stalled"
    NODE_FAILURE = "node-failure"
    WRONG_RESULT = "wrong-result"
    NOT_CONVERGED = "not-converged"
    TOO_SLOW = "too-slow"
    POOR_SCALING = "poor-scaling"
    OUT_OF_RANGE = "out-of-range"
    REGRESSION = "regression"
    SLOW_NODE = "slow-node"
    BAD_LINK = "bad-link"
    UNKNOWN = "unknown"

    SUBMIT_REJECTED = "submit-rejected"
    NEVER_STARTED = "never-started"
    SCHEDULER_UNAVAILABLE = "scheduler-unavailable"
    PREEMPTED = "preempted"
    CANCELLED = "cancelled"
    INTERRUPTED = "interrupted"
    DATA_MISSING = "data-missing"
    WORKDIR_UNUSABLE = "workdir-unusable"

    def __str__(self) -> str:
        return self.value

    @property
    def is_error(self) -> bool:
        """True if the stack could not be checked; false if it was checked and is wrong."""
        return self in _ERRORS


_ERRORS = frozenset(
    {
        Cause.SUBMIT_REJECTED,
        Cause.NEVER_STARTED,
        Cause.SCHEDULER_UNAVAILABLE,
        Cause.PREEMPTED,
        Cause.CANCELLED,
        Cause.INTERRUPTED,
        Cause.DATA_MISSING,
        Cause.WORKDIR_UNUSABLE,
    }
)


@dataclass(frozen=True)
class Finding:
    """What went wrong. `summary` is one line, without the cause or the job id: reports add those."""

    cause: Cause
    summary: str
    evidence: tuple[str, ...] = ()
    advice: str = ""
    """Empty for the cause's general advice."""


class CheckFailed(AssertionError):
    """A check's verdict, with its cause."""

    def __init__(self, finding: Finding, *further: Finding) -> None:
        super().__init__(f"[{finding.cause}] {finding.summary}")
        self.finding = finding
        self.further = further
        """What else the check found. It is reported in place of `finding` if that is a known failure."""


class NotReported(CheckFailed):
    """The job did not report what the check asked for."""


def fail(cause: Cause | str, summary: str, *evidence: str, advice: str = "") -> NoReturn:
    """End the running check with this cause. A plain `assert x, "[cause] summary"` does the same."""
    __tracebackhide__ = True
    raise CheckFailed(Finding(Cause(cause), summary, evidence, advice))
