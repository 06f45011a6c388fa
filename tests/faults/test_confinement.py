"""Jobs that cgroups hold to their memory and CPUs."""

import os
import sys

from tests.faults.staging import scripts, verdicts
from tests.support.own_checks import give_home


def test_a_job_is_held_to_what_it_asked_for(admin, new_lab):
    admin.lab = new_lab(cgroups=True)
    filling = f"{sys.executable} -c 'bytearray(b\"x\") * ({{}} << 20)'"
    memory, cpus = {"mem": "150M"}, len(os.sched_getaffinity(0))
    runs = {
        "within": {"run": filling.format(20), "sbatch": memory},
        "over": {"run": filling.format(600), "sbatch": memory},
        "over-on-one-node": {"run": f"[ $SEATRIAL_RANK = 0 ] || {filling.format(600)}", "nodes": 2, "sbatch": memory},
        "one-cpu": {"run": "[ $(nproc) = 1 ]", "sbatch": {"cpus-per-task": 1}},
        "all-cpus": {"run": f"[ $(nproc) = {cpus} ]", "sbatch": {"cpus-per-task": cpus}},
    }
    run = admin.pytest(scripts(give_home(admin), runs)).expect(1)
    over = dict.fromkeys(("over", "over-on-one-node"), "host-out-of-memory")
    assert verdicts(run) == dict.fromkeys(runs, "passed") | over
