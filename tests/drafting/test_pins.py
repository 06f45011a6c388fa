"""How a draft demands the version that the probe found."""

import re

import pytest

from seatrial.assertions.versions import satisfies
from seatrial.init.draft import StackDraft
from seatrial.init.pins import pin


def pinned(found, *loaded, **keys):
    stack = StackDraft("s", packages={"torch": "any"}, **keys)
    healthy = pin(stack, "torch", found, loaded)
    return stack, healthy, " ".join(note.text for note in stack.notes if note.todo)


@pytest.mark.parametrize(
    ("module", "found", "upgrade"),
    [
        ("PyTorch/2.1.2-foss-2023a-CUDA-12.1.1", "2.1.2", "PyTorch/2.10.0-foss-2025b"),
        ("pytorch/2.1", "2.1.2+cu121", "pytorch/2.10.0"),
        ("pytorch-gpu/py3.9/v2.1.2", "2.1.2", "pytorch-gpu/py3.12/v2.10.0"),
        ("ai/py-torch/cuda11-2.1.2", "2.1.2", "ai/py-torch/cuda12-2.10.0"),
    ],
)
def test_the_demand_follows_the_name_of_the_next_module(module, found, upgrade):
    stack, healthy, told = pinned(found, "GCC/12", "PyTorch-Lightning/1.9", module)
    pattern = stack.module_versions["torch"]
    assert (stack.packages, healthy, told) == ({"torch": "any"}, True, "")
    assert satisfies(found, re.search(pattern, module)[1]) and re.search(pattern, upgrade)[1] == "2.10.0"
    assert not re.search(pattern, "PyTorch-Lightning/1.9")


@pytest.mark.parametrize("module", ["ai-bundle/4", "pytorch/24.03", "pytorch/latest", "PyTorch/2024a"])
def test_a_name_that_tells_no_version_gives_a_floor(module):
    stack, healthy, _ = pinned("2.3.0a0+40ec155", module)
    assert (healthy, stack.module_versions) == (True, {})
    demand = stack.packages["torch"]
    assert [satisfies(found, demand) for found in ("2.2.2", "2.3.0a0+40ec155", "2.4.0")] == [False, True, True]


def test_a_venv_that_hides_the_modules_package_is_told_and_is_no_fault():
    stack, healthy, told = pinned("2.5.1", "pytorch/2.1", venv="/v")
    assert (stack.packages, stack.module_versions, healthy) == ({"torch": "2.5.1"}, {}, True)
    assert "does not use that of pytorch/2.1" in told
