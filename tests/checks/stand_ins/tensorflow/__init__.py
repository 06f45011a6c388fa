"""Stands in for a CUDA build of TensorFlow, as far as tf_gpus.py and tf_devices.claim use it. numpy computes."""

import contextlib
import os
from types import SimpleNamespace

import numpy as np
from stand_in_driver import VISIBLE

__version__ = "2.4.0"
sysconfig = SimpleNamespace(get_build_info=lambda: {"cuda_version": "11.0", "cudnn_version": "8"})
test = SimpleNamespace(is_built_with_cuda=lambda: True, is_built_with_rocm=lambda: False)
_state = {"soft": True, "device": ""}
config = SimpleNamespace(
    set_soft_device_placement=lambda soft: _state.update(soft=soft),
    threading=SimpleNamespace(set_intra_op_parallelism_threads=int, set_inter_op_parallelism_threads=int),
    experimental=SimpleNamespace(
        list_physical_devices=lambda kind: VISIBLE,
        set_visible_devices=lambda gpus, kind: None,
        set_memory_growth=lambda gpu, grow: None,
    ),
)
constant = np.array


@contextlib.contextmanager
def device(name):
    _state["device"] = name
    yield
    _state["device"] = ""


def matmul(left, right):
    assert _state["device"] and not _state["soft"], "this could have run on the CPU"
    faulty = _state["device"] == "/device:GPU:" + os.environ.get("FAULTY_GPU", "")
    return SimpleNamespace(numpy=lambda: np.einsum("ij,jk", left, right) + faulty)
