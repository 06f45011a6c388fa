"""No GPU is at hand: these are rank records, and the tools' output in their documented formats."""

import json

import pytest

from seatrial.assertions.gpu_tools import Gpu, read_tool
from seatrial.assertions.gpus import assert_gpus, is_model
from seatrial.site.model import Gpus
from tests.checks.results import result_of, verdict

GIB, MIB = 2**30, 2**20
HEADER = "index, name, memory.total [MiB], uuid, pci.bus_id"
V100 = Gpus(count=2, model="V100", memory=16 * GIB, capability="7.0")
MI250X = Gpus(count=1, vendor="amd", model="MI250X", memory=64 * GIB, capability="gfx90a")


def smi(count=2, name="Tesla V100-SXM2-16GB", memory="16160 MiB", capability="7.0"):
    rows = [HEADER, *(f"{n}, {name}, {memory}, GPU-{n}, 00000000:1{'ABCD'[n]}:00.0" for n in range(count))]
    if capability:
        rows = [f"{row}, {capability if number else 'compute_cap'}" for number, row in enumerate(rows)]
    return answer("\n".join(rows) + "\n")


def answer(output, status=0, tool="nvidia-smi"):
    return {"tool": tool, "status": status, "output": output, "errors": ""}


def seen(count=2, **changes):
    gpu = {"name": "Tesla V100-SXM2-16GB", "memory": 14620 * MIB, "capability": "7.0", "error": 0.0}
    return [gpu | {"pci": f"0000:1{'abcd'[number]}:00.0"} | changes for number in range(count)]


def judged(gpus, tool, expected=V100, **changes):
    return verdict(assert_gpus, result_of({"gpus": gpus, "tool": tool}), expected.model_copy(update=changes))


@pytest.mark.parametrize(
    ("gpus", "tool", "expected"),
    [
        (seen(), smi(), "passed"),
        (seen(), smi(capability=None), "passed"),
        (seen(), smi(memory="[N/A]"), "passed"),
        (seen(0), smi(), "[gpu-not-visible] TensorFlow sees 0 GPUs"),
        (seen(1), smi(), "[gpu-mismatch] TensorFlow sees 1 GPU, but the site file says 2"),
        (seen(4), smi(4), "[gpu-mismatch] TensorFlow sees 4 GPUs"),
        (seen(), smi(1), "[gpu-mismatch] nvidia-smi sees 1 GPU"),
        (seen(), smi(name="Tesla P100-PCIE-16GB"), "[gpu-mismatch] nvidia-smi gives the model of GPU 0 as Tesla P100"),
        (seen(name="Tesla T4"), smi(), "[gpu-mismatch] TensorFlow gives the model"),
        (seen(), smi(memory="32768 MiB"), "[gpu-mismatch] nvidia-smi gives the memory of GPU 0 as 32.00 GiB"),
        (seen(memory=GIB), smi(), "[gpu-mismatch] TensorFlow gives the memory of GPU 0 as 1.00 GiB"),
        (seen(), smi(capability="7.5"), "[gpu-mismatch] nvidia-smi gives the capability of GPU 0 as 7.5"),
        (seen(capability="6.0"), smi(capability=None), "[gpu-mismatch] TensorFlow gives the capability"),
        (seen(capability=None), smi(capability=None), "[gpu-mismatch] neither nvidia-smi nor TensorFlow tells"),
        (seen(error=1.0), smi(), "[wrong-result] a matrix product on GPU 0 is off by 1"),
        (seen(error=float("nan")), smi(), "[wrong-result] a matrix product on GPU 0 is off by nan"),
        (seen(), smi(memory="[GPU is lost]"), "[gpu-fault] nvidia-smi reports a failed GPU"),
        (seen(), answer("Unable to determine the device handle for GPU0: Unknown Error", 15), "[gpu-fault]"),
        (seen(), answer("Failed to initialize NVML: Driver/library version mismatch", 18), "[driver-mismatch]"),
        (seen(), answer("", None), "[unknown] nvidia-smi is not installed"),
        (seen(), answer("something else"), "[unknown] the output of nvidia-smi cannot be read"),
    ],
)
def test_records_of_a_v100_node(gpus, tool, expected):
    assert judged(gpus, tool).startswith(expected)


def test_records_of_a_job_with_part_of_a_node_are_judged_on_its_own_gpu():
    mixed = answer(smi(4)["output"].replace("0, Tesla V100-SXM2-16GB", "0, Tesla T4"))
    assert judged(seen(4)[2:3], mixed, count=1) == "passed"
    assert judged(seen(1), mixed, count=1).startswith("[gpu-mismatch] nvidia-smi gives the model of GPU 0 as Tesla T4")


def test_records_of_a_whole_node_must_show_no_other_gpu():
    assert judged(seen(), smi(4), request="none").startswith("[gpu-mismatch] nvidia-smi sees 4 GPUs")


@pytest.mark.parametrize(
    ("declared", "shown", "right"),
    [
        (16e9, 16280, True),
        (16 * GIB, 16280, True),
        (15.9 * GIB, 16280, True),
        (16 * GIB, 15360, True),
        (80e9, 81920, True),
        (96e9, 97871, True),
        (120e9, 97871, False),
        (40 * GIB, 49140, False),
        (48 * GIB, 40960, False),
    ],
)
def test_recorded_memory_may_differ_as_much_as_gb_from_gib(declared, shown, right):
    found = judged(seen(memory=int(shown * MIB * 0.9)), smi(memory=f"{shown} MiB"), memory=int(declared))
    assert (found == "passed") is right


@pytest.mark.parametrize(
    ("name", "accepted", "refused"),
    [
        ("Tesla P100-PCIE-16GB", ["P100", "p100-pcie-16gb", "P100 16GB", "Tesla P100"], ["P10", "V100", "P100 12GB"]),
        ("NVIDIA A100-SXM4-40GB", ["A100"], ["A10", "A100-80GB"]),
        ("NVIDIA GH200 120GB", ["GH200"], ["H200"]),
        ("Quadro RTX 6000", ["RTX6000", "RTX_6000", "RTX 6000"], ["RTX A6000"]),
        ("AMD Instinct MI250X/MI250", ["MI250X"], ["MI210"]),
    ],
)
def test_a_model_is_matched_by_whole_words(name, accepted, refused):
    assert [model for model in accepted + refused if is_model(name, model)] == accepted


def amd_entry(vram, architecture="gfx90a"):
    asic = {"market_name": "AMD Instinct MI250X", "target_graphics_version": architecture}
    return {"gpu": 0, "asic": asic, "bus": {"bdf": "0000:c1:00.0"}, "vram": vram}


ROCM_CARD = {"PCI Bus": "0000:C1:00.0", "VRAM Total Memory (B)": str(65520 * MIB), "GFX Version": "gfx90a"}
AMD_OUTPUTS = [
    ("amd-smi", json.dumps([amd_entry({"size": {"value": 65520, "unit": "MB"}}, "gfx9010")])),
    ("rocm-smi", json.dumps({"card0": ROCM_CARD | {"Card Series": "AMD Instinct MI250X", "GFX Version": "gfx9010"}})),
    ("amd-smi", json.dumps([amd_entry({"vram_size_mb": 65520})], indent=4)),
    ("amd-smi", json.dumps([amd_entry({"size": {"value": 65520, "unit": "MB"}})])),
    ("amd-smi", json.dumps({"gpu_data": [amd_entry({"size": {"value": 65520, "unit": "MB"}})]}, indent=4)),
    ("rocm-smi", json.dumps({"card0": ROCM_CARD | {"Card series": "AMD Instinct MI250X"}, "system": {}})),
    (
        "rocm-smi",
        "WARNING: low-power state\n\n" + json.dumps({"card0": ROCM_CARD | {"Card Series": "AMD Instinct MI250X"}}),
    ),
]


@pytest.mark.parametrize(("tool", "output"), AMD_OUTPUTS)
def test_records_of_an_amd_node(tool, output):
    assert read_tool(tool, output) == [Gpu("AMD Instinct MI250X", 65520 * MIB, "gfx90a", "0000:c1:00.0")]
    gpus = seen(1, name="AMD Radeon Graphics", memory=63000 * MIB, capability=None, pci="0000:c1:00.0")
    assert judged(gpus, answer(output, tool=tool), MI250X) == "passed"
    for wrong in ({"model": "MI300X"}, {"memory": 128 * GIB}, {"capability": "gfx942"}, {"count": 8}):
        assert judged(gpus, answer(output, tool=tool), MI250X, **wrong).startswith("[gpu-mismatch]")


def test_records_with_sections_that_amd_smi_could_not_read_are_judged_by_the_framework():
    tool = answer(json.dumps([{"gpu": 0, "asic": "N/A", "bus": "N/A", "vram": "N/A"}]), tool="amd-smi")
    gpus = seen(1, name="AMD Instinct MI250X", memory=65520 * MIB, capability="gfx90a:sramecc+:xnack-")
    assert judged(gpus, tool, MI250X) == "passed"
    assert judged(gpus, tool, MI250X, model="MI210").startswith("[gpu-mismatch]")


def test_records_of_a_rank_that_sees_one_amd_gpu_of_two_are_judged_on_that_one():
    """ROCR_VISIBLE_DEVICES hides GPUs from the framework, and not from the tool."""
    other = ROCM_CARD | {"PCI Bus": "0000:C6:00.0", "VRAM Total Memory (B)": str(32 * GIB)}
    tool = answer(json.dumps({"card0": other, "card1": ROCM_CARD}), tool="rocm-smi")
    for pci, expected in (("0000:c1:00.0", "passed"), ("0000:c6:00.0", "[gpu-mismatch] rocm-smi gives the memory")):
        gpus = seen(1, name="AMD Instinct MI250X", memory=65520 * MIB, capability=None, pci=pci)
        assert judged(gpus, tool, MI250X).startswith(expected)
