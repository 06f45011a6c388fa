"""Stands in for a ROCm build of PyTorch, as far as the gpus and allreduce checks use it. numpy does the arithmetic."""

import os
from types import SimpleNamespace

import numpy as np
from stand_in_driver import VISIBLE

from . import distributed  # noqa: F401

__version__ = "2.5.1+rocm6.2"
version = SimpleNamespace(cuda=None, hip="6.2.41133")
_CARD = SimpleNamespace(
    name="AMD Instinct MI250X", major=9, minor=0, gcnArchName="gfx90a:sramecc+:xnack-", total_memory=65520 * 2**20
)
current = {}
cuda = SimpleNamespace(
    is_available=lambda: bool(VISIBLE),
    device_count=lambda: len(VISIBLE),
    set_device=lambda number: current.update(gpu=VISIBLE[number]),
    synchronize=lambda: None,
    nccl=SimpleNamespace(version=lambda: (2, 20, 5)),
    get_device_name=lambda device: _CARD.name,
    get_device_properties=lambda device: _CARD,
)


def device(type, index=None):
    return SimpleNamespace(type=type, index=index)


class Tensor:
    def __init__(self, array, place="cpu"):
        self.array, self.device = array, device(place) if isinstance(place, str) else place
        self.is_cuda = self.device.type == "cuda"

    def __matmul__(self, other):
        faulty = str(self.device.index) == os.environ.get("FAULTY_GPU")
        return Tensor(np.einsum("ij,jk", self.array, other.array) + faulty, self.device)

    def to(self, place):
        return Tensor(self.array, place)

    def cpu(self):
        return self.to("cpu")

    def numpy(self):
        return self.array

    def item(self):
        return self.array.item()


def ones(*shape, device):
    return Tensor(np.ones(shape), device)


def tensor(array, device):
    return Tensor(np.array(array), device)


def empty_like(other):
    return Tensor(np.empty_like(other.array), other.device)


def cat(parts):
    return Tensor(np.concatenate([part.array for part in parts]), parts[0].device)


def set_num_threads(count):
    pass


from_numpy = Tensor
