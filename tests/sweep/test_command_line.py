"""Sweeps with real Slurm whose jobs need no framework to end: options, selection, budget and signals."""

import re
import shlex
import signal

import pytest

from tests.faults.staging import wrap

SITE = """
    node_types:
      cpu:
        sbatch:
          partition: cpu
    stacks:
      gone:
        modules: [tensorflow/0.1]
        packages: [tensorflow, horovod]
"""
GPU_SITE = """
    node_types:
      any:
        sbatch:
          partition: cpu,gpu
      v100:
        sbatch:
          partition: cpu,gpu
          time: 30
        gpus:
          count: 4
          type: v100
    stacks:
      torch:
        packages: [torch]
"""
SWEEP = "tests_site/test_sweep.py"


def swept_nodes(run):
    return re.findall(r"test_node\[\S+/(\w+)\]", " ".join(run.verdicts))


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--site-sweep", "--site-set=scheduler=local"], "a sweep needs Slurm's nodes"),
        (["--site-nodes=n[1-2], n77", "-n2"], "Slurm has no node n77"),
        (["--site-nodes=n1 g1"], "g1 is in none of the node types that can be swept (cpu)"),
        (["--site-sweep", "--site-set=sbatch.reservation=typo"], "Slurm shows no reservation typo"),
        (["--site-sweep", f"{SWEEP}::test_node[gone@cpu/n9]"], "this sweep has no test_node[gone@cpu/n9]"),
        ([SWEEP], "needs --site-sweep or --site-nodes"),
    ],
)
def test_a_sweep_that_cannot_be_what_was_meant_is_refused(lab_admin, arguments, words):
    assert words in lab_admin.pytest(lab_admin.site(SITE), *arguments).expect(4).stderr
    assert not lab_admin.lab.history()


def test_the_plan_counts_every_job_and_the_gpu_hour_limit_refuses_them(lab_admin):
    site = lab_admin.site(GPU_SITE)
    plan = lab_admin.pytest(site, "--site-sweep", "--site-plan", "-v", SWEEP, "--site-set=sweep.sbatch.exclusive=false")
    assert "node[torch@any/n1] and 3 more like it: 1 node" in plan.expect(0).stdout
    assert "node[torch@v100/g1] and 1 more like it: 1 node, 1 rank a node, 4 GPUs a node, 10 min" in plan.stdout
    assert "9 jobs, at most 2.00 node-hours and 2.67 GPU-hours" in plan.stdout
    (script,) = plan.folder.glob("jobs/pair*v100*/job.sh")
    assert "#SBATCH --nodelist=g1,g2\n" in script.read_text() and "--exclusive" not in script.read_text()
    refused = lab_admin.pytest(site, "--site-sweep", SWEEP, "--site-set=limits.gpu_hours=2.5").expect(4)
    assert "could cost 2.67 GPU-hours" in refused.stderr
    assert not lab_admin.lab.history()


def test_a_stack_broken_on_all_nodes_is_red_once_and_slurm_lists_them_once(lab_admin):
    admin = lab_admin
    admin.write("bin/sinfo", f'#!/bin/sh\necho >>{admin.folder}/listed\nexec /usr/bin/sinfo "$@"\n').chmod(0o755)
    path = {"PATH": f"{admin.folder}/bin:{admin.env['PATH']}"}
    run = admin.pytest(admin.site(SITE), "--site-sweep", "-k", "imports or node", "-n2", env=path).expect(1)
    assert {name: verdict for name, verdict in run.verdicts.items() if verdict != "skipped"} == {
        "test_imports[gone@cpu]": "module-missing"
    }
    assert swept_nodes(run) == ["n1", "n2", "n3", "n4"]
    assert all(case.message.startswith("same cause as test_imports") for case in run.cases[1:])
    assert "Suspects" not in run.stdout
    assert (admin.folder / "listed").read_text() == "\n"


def sweep_of_idle_nodes(admin, site):
    """Among nodes that are equally due, a budget prefers the free ones."""
    admin.lab.wait_until_idle()
    return admin.pytest(site, "--site-sweep", "-k", "sweep")


def test_a_budget_takes_those_tested_longest_ago_and_lf_those_that_failed(lab_admin):
    site = lab_admin.site(SITE + "    sweep:\n      budget: 1\n")
    nights = [sweep_of_idle_nodes(lab_admin, site).expect(1) for _ in range(2)]
    assert [swept_nodes(night) for night in nights] == [["n1"], ["n2"]]
    again = lab_admin.pytest(site, "--site-sweep", "--lf").expect(1)
    assert swept_nodes(again) == ["n1", "n2"]
    assert again.case("test_sweep").message.startswith("[module-missing] ")
    # The command under a failure reaches its node, although the budget would not.
    rerun = shlex.split(re.search("^Rerun: pytest --site=\\S+ (.*)", nights[0].case("/n1]").text, re.M)[1])
    listed = lab_admin.pytest(site, *rerun, "--collect-only", "-q").expect(0).stdout
    assert re.findall(r"::(.*)", listed) == ["test_sweep[gone@cpu]", "test_node[gone@cpu/n1]"]


def test_a_node_that_slurm_refuses_does_not_keep_its_place_in_the_budget(lab_admin):
    refusal = 'grep -qx -- "#SBATCH --nodelist=n1" "${@: -1}" && { echo "sbatch: error: Access denied" >&2; exit 1; }'
    wrap(lab_admin, "sbatch", f'{refusal}\nexec $real "$@"')
    site = lab_admin.site(SITE + "    sweep:\n      budget: 1\n")
    nights = [sweep_of_idle_nodes(lab_admin, site).expect(1) for _ in range(2)]
    assert nights[0].case("test_sweep").cause == "submit-rejected"
    assert [swept_nodes(night) for night in nights] == [["n1"], ["n2"]]


def test_busy_nodes_get_half_the_jobs_and_a_signal_leaves_none(lab_admin):
    lab = lab_admin.lab
    neighbour = lab.submit("sleep 3000", "--nodes=4", "--exclusive")
    lab.run(f"until squeue -h -j {neighbour} -t R | grep -q .; do sleep 0.1; done")
    running = lab_admin.start_pytest(lab_admin.site(SITE), "--site-sweep", SWEEP, "--site-set=limits.jobs=4")
    running.until(lambda: running.output.count(" queued (") >= 2, "two jobs to wait")
    running.signal(signal.SIGTERM)
    run = running.wait().expect(2)
    assert list(run.verdicts.values()) == ["interrupted", *["skipped"] * 4]
    assert [job.id for job in lab.queue()] == [neighbour]
    assert len(lab.history()) == 3


def test_a_slurm_that_does_not_answer_is_an_error_with_a_report(admin):
    for tool in ("sinfo", "scontrol"):
        admin.write(f"bin/{tool}", "#!/bin/sh\necho Unable to contact slurm controller >&2; exit 1\n").chmod(0o755)
    path = {"PATH": f"{admin.folder}/bin:{admin.env['PATH']}"}
    run = admin.pytest(admin.site(SITE), "--site-nodes=n1", SWEEP, env=path).expect(1)
    assert run.verdicts == {"test_sweep[gone@cpu]": "scheduler-unavailable"}
