"""Jobs that `sbatch: {clusters: NAME}` sends to a named cluster."""

import re
import shlex
import signal

import pytest

from tests.faults.staging import Gate, scripts, verdicts, wrap
from tests.support.own_checks import give_home

FORWARD = """
words=()
for word; do
    [[ $word == --clusters=* ]] && cluster=${{word#*=}} || words+=("$word")
done
if [[ $real == */sbatch ]]; then
    cluster=${{cluster:-$(sed -n 's/^#SBATCH --clusters=//p' "${{words[-1]}}")}}
    grep -v '^#SBATCH --clusters=' "${{words[-1]}}" >{folder}/script-$$
    words[-1]={folder}/script-$$
    suffix=";$cluster"
fi
set -o pipefail
case $cluster in
    east) {east} $real "${{words[@]}}" ;;
    west) {west} $real "${{words[@]}}" ;;
    *) echo "error: no cluster was named" >&2; exit 1 ;;
esac | sed "s/\\$/$suffix/"
"""


@pytest.mark.parametrize("sbatch", [{"clusters": "lab"}, {}], ids=["named", "default"])
def test_the_query_for_dead_nodes_goes_to_the_jobs_cluster(lab_admin, sbatch):
    calls = give_home(lab_admin).write("calls", "")
    wrap(lab_admin, "sinfo", f'echo "$*" >>{calls}; exec $real "$@"')
    run = lab_admin.pytest(scripts(lab_admin, {"a": {"run": "sleep 600", "stall": "2s"}}, sbatch=sbatch)).expect(1)
    assert verdicts(run) == {"a": "stalled"}
    asked = {tuple(re.findall(r"--clusters[= ](\S+)", call)) for call in calls.read_text().splitlines()}
    assert asked == {tuple(sbatch.values())}


@pytest.mark.parametrize("west_id", ["500", "700"], ids=["one id", "two ids"])
def test_jobs_on_two_clusters_keep_their_own_records(admin, new_lab, west_id):
    """The clusters share no accounting database, so wrappers stand in for --clusters and forward each command."""
    first_ids = {"east": "500", "west": west_id}
    labs = {name: new_lab(nodes=1, conf=f"ClusterName={name}\nFirstJobId={first}") for name, first in first_ids.items()}
    commands = {name: shlex.join(lab.command()) for name, lab in labs.items()}
    for program in ("sbatch", "squeue", "scancel", "sacct", "sinfo", "scontrol"):
        wrap(admin, program, FORWARD.format(folder=admin.folder, **commands))
    gates = {name: Gate(give_home(admin), name) for name in labs}
    runs = {name: {**gate.script, "sbatch": {"clusters": name}} for name, gate in gates.items()}
    going = admin.start_pytest(scripts(admin, runs, limits={"results_grace": "10s"}))
    going.until(lambda: all(gate.arrived() for gate in gates.values()), "both jobs to start")

    # Both jobs end before Seatrial can read the records of either.
    going.signal(signal.SIGSTOP)
    try:
        for name, lab in labs.items():
            gates[name].open()
            lab.wait_until_empty()
    finally:
        going.signal(signal.SIGCONT)
    run = going.wait().expect(0)
    assert verdicts(run) == {"east": "passed", "west": "passed"}
    assert {name: run.case(name).properties["job_id"] for name in labs} == first_ids
