"""The node job on GPUs. There are none here, so the frameworks are the GPU check's stand-ins, a little extended."""

import json
import subprocess
import sys

import pytest

from seatrial.jobs.rank_output import read_rank
from tests.support.machine import ROOT

EXTENSIONS = {
    "tf": """
import sys, types, numpy as np, tensorflow as tf
class Tensor(np.ndarray):
    numpy = lambda self: np.asarray(self)
plain = tf.matmul
tf.matmul, tf.identity = lambda *operands: plain(*operands).numpy().view(Tensor), np.asarray
gpus = [types.SimpleNamespace(name=f"/device:GPU:{number}") for number in range(2)]
tf.config.experimental = types.SimpleNamespace(list_logical_devices=lambda kind: gpus)
""",
    "torch": """
import torch
torch.Tensor.is_cuda, torch.cuda.synchronize = True, lambda device: None
""",
}
RUN = """
import trial, trial_products, {name}_node
trial_products._GPU_SIZE, trial_products._ROUNDS = 64, 1
trial.run({name}_node.main)
"""


@pytest.mark.parametrize("name", EXTENSIONS)
def test_each_stand_in_gpu_is_timed_and_a_wrong_product_shows(tmp_path, name):
    (tmp_path / "options.json").write_text(json.dumps({"packages": [], "vendor": "nvidia"}))
    env = {"PYTHONPATH": f"{ROOT}/workloads:{ROOT}/tests/checks/stand_ins", "SEATRIAL_GPUS": "2", "FAULTY_GPU": "1"}
    log = tmp_path / "rank.log"
    with log.open("w") as stream:
        program = EXTENSIONS[name] + RUN.format(name=name)
        subprocess.run([sys.executable, "-B", "-c", program, "options.json"], cwd=tmp_path, env=env, stdout=stream)
    rank = read_rank(0, log)
    assert rank.ended and len(rank.facts["gpus"]) == 2, rank.error
    found = [(product["device"], product["wrong"], product["gflops"] > 0) for product in rank.facts["products"]]
    assert found == [("GPU 0", 0, True), ("GPU 1", 64, True)]
