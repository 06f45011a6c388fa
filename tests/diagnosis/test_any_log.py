"""A log of any job: long lines, messages that the program outlived, a missing GPU, and advice that fits."""

import json
import re

import pytest

from seatrial.causes import Cause
from seatrial.diagnosis.advice import advice_for
from seatrial.diagnosis.log_analysis import diagnose_log
from seatrial.diagnosis.signatures import catalogue

TRACEBACK = 'Traceback (most recent call last):\n  File "train.py", line 9, in <module>\n'
SITE_WORDS = re.compile(
    r"\bstack\b|site file|\bchecks?'s?\b|the checks?\b|`(sbatch|limits|expect)\.|--site-|`launcher`"
)


def finding(log, gpus=False):
    return diagnose_log([log.encode()], gpus=gpus)


@pytest.mark.parametrize("bars", [1, 40, 4000])
@pytest.mark.parametrize("error", ["Error: the mesh is empty", "RuntimeError: the mesh is empty"])
def test_an_error_at_the_end_of_a_long_line_is_shown(bars, error):
    bar = "| 1/9 [00:01<00:08] " * bars
    found = finding(bar + error)
    assert found.cause == "unknown"
    assert error in found.summary
    assert finding(bar + "mean error 0.1") is None


def test_a_message_that_training_outlived_does_not_explain_a_much_later_exception():
    full, frames = "cp: a: Disk quota exceeded\n", '  File "a.py", line 1, in f\n' * 60
    crash = TRACEBACK + frames + "RuntimeError: it broke"
    assert finding(full + crash).cause == "filesystem"
    assert finding(full + "Epoch 1 loss: 0.3\n" + crash).summary == "RuntimeError: it broke"
    assert finding(full + "Epoch 1 loss: 0.3\n" + TRACEBACK + "OSError: Disk quota exceeded").cause == "filesystem"


@pytest.mark.parametrize(
    "notice",
    [
        "WARNING:jax._src.xla_bridge:1: a CUDA-enabled jaxlib is not installed. Falling back to cpu.",
        "CUDA backend failed to initialize: operation cuInit(0) failed: CUDA_ERROR_NO_DEVICE, falling back",
        "INFO:jax._src.xla_bridge:Unable to initialize backend 'cuda': it has no devices",
        "ERROR:jax._src.xla_bridge:1: Jax plugin configuration error: Exception when calling a.initialize()\n"
        'Traceback (most recent call last):\n  File "xla_bridge.py", line 1, in discover_pjrt_plugins\n'
        "RuntimeError: operation cuInit(0) failed: CUDA_ERROR_NO_DEVICE",
        "[CpuDevice(id=0)]",
        "GPU available: False, used: False",
        "[WARNING] [real_accelerator.py:1:get_accelerator] Setting accelerator to CPU.",
        "a.py:1: UserWarning: CUDA is not available. Disabling",
    ],
)
@pytest.mark.parametrize("then", ["", "\nEpoch 1 loss: 0.3"])
def test_going_on_without_a_gpu_is_a_fault_only_if_one_was_expected(notice, then):
    assert finding(notice + then) is None
    found = finding(notice + then, gpus=True)
    assert found.cause == "gpu-not-visible"
    assert all(line in notice for line in found.evidence)


def relayed(prefix, first_frame, between=""):
    lines = [
        "Traceback (most recent call last):",
        f"  File {first_frame}",
        "    step()",
        "RuntimeError: CUDA out of memory",
    ]
    header, *rest = (f"{prefix.format(second)}{line}\n" for second, line in enumerate(lines))
    return header + between.join(rest)


WARNING_PREFIXES = [
    "2030-01-01 00:00:0{} - runner - WARNING - ",
    "(Worker pid=7) WARNING 01-01 00:00:0{} [probe.py:4] ",
]


@pytest.mark.parametrize("prefix", WARNING_PREFIXES)
@pytest.mark.parametrize("between", ["", "INFO waiting\n"])
@pytest.mark.parametrize(
    "top", ['"/a/train.py", line 9, in <module>', '"<frozen runpy>", line 198, in _run_module_as_main']
)
def test_a_crash_that_is_passed_on_as_warnings_is_a_failure(prefix, between, top):
    assert finding(relayed(prefix, top, between)).cause == "gpu-out-of-memory"


@pytest.mark.parametrize(
    "catcher",
    [
        '"/a/train.py", line 9, in try_batch',
        '"/a/site-packages/fast/__init__.py", line 2, in <module>',
        '"/a/probe.py", line 2, in <module>',
    ],
)
def test_a_caught_exception_that_is_logged_as_warnings_is_no_failure(catcher):
    assert finding(relayed(WARNING_PREFIXES[1], catcher)) is None


def test_a_library_that_stays_on_the_cpu_is_no_fault_where_the_program_has_its_gpu():
    assert finding("[CpuDevice(id=0)]\nGPU available: True (cuda), used: True", gpus=True) is None


@pytest.mark.parametrize(
    ("message", "fitting", "other"),
    [
        ("MIOpen Error: Internal error while accessing SQLite database: locking protocol", "MIOPEN_USER_DB", "HDF5"),
        ("OSError: Unable to open file (unable to lock file, errno = 38)", "HDF5_USE_FILE_LOCKING", "MIOPEN"),
        ("sqlite3.OperationalError: database is locked", "flock", "HDF5"),
        ("slurmstepd: error: pyxis: couldn't start container", "--container-image", "apptainer"),
        ("FATAL:   container creation failed: no such mount", "apptainer exec", "Pyxis"),
        ("GPU_SUPPORT_ENABLED is requested, but GTL library is not linked", "craype-accel", "PMI"),
        ("KeyError: 'LOCAL_RANK'", "torchrun", "PMI"),
        ("RuntimeError: No HIP GPUs are available", "rocminfo", "nvidia-smi"),
        ("RuntimeError: No CUDA GPUs are available", "nvidia-smi", "rocminfo"),
        ("XlaRuntimeError: RESOURCE_EXHAUSTED: Out of memory", "XLA_PYTHON_CLIENT_MEM_FRACTION", "vLLM"),
        ("DistNetworkError: The client socket has timed out after 60s", "MASTER_ADDR", "ibstat"),
        ("UCX  ERROR ibv_reg_mr(length=1) failed: Cannot allocate memory", "ulimit -l", "firewall"),
    ],
)
def test_the_advice_is_for_the_tool_that_spoke(message, fitting, other):
    found = finding(message)
    advice = found.advice or advice_for(found.cause, own_job=False)
    assert fitting in advice
    assert other not in advice


def test_no_advice_for_a_bare_log_speaks_of_the_site_file():
    texts = [
        text
        for cause, entry in catalogue().entries.items()
        if entry.signatures and cause is not Cause.WORKDIR_UNUSABLE
        for text in (entry.advice, *(each.advice for each in (*entry.signatures, *entry.tools)))
    ]
    assert [text for text in texts if SITE_WORDS.search(text)] == []


def test_only_a_job_of_seatrials_own_gets_the_advice_on_the_site_file(admin):
    answer = admin.seatrial("diagnose", "--json", "-", input="RuntimeError: CUDA out of memory").expect(0)
    advice = json.loads(answer.stdout)["advice"]
    assert "`batch`" not in advice
    assert advice_for(Cause.GPU_OUT_OF_MEMORY) == f"{advice} The check's `batch` sets the batch size."
