"""One sweep with real Slurm and PyTorch, of three nodes in a maintenance reservation. It is killed, and resumed."""

import signal

import pytest

SITE = """
    sbatch:
      reservation: works
    node_types:
      cpu:
        cpus: 1
    stacks:
      torch:
        venv: {venv}
        packages: [torch]
    checks:
      allreduce:
        size: 1 MiB
        rounds: 3
    sweep:
      tolerance: 100%  # the nodes share their cores with other tests
"""


@pytest.mark.long
def test_a_killed_sweep_of_an_odd_number_of_reserved_nodes_is_resumed(new_lab, admin, stack):
    site = admin.site(SITE.format(venv=stack("torch")))
    lab = admin.lab = new_lab(nodes=4)
    lab.run("scontrol create reservation Reservation=works Start=now Duration=60 Users=root Nodes=n[2-4] Flags=maint")
    arguments, folder = ("--site-sweep", "-k", "sweep"), admin.folder / "run"
    first = admin.start_pytest(site, *arguments, site_dir=folder)
    first.until(lambda: "pair[torch@cpu/n2+n3]" in first.output, "a pair")
    first.signal(signal.SIGKILL)
    assert set(first.wait().verdicts.values()) == {"interrupted"}

    assert "was a sweep" in admin.pytest(site, "--site-resume", site_dir=folder).expect(4).stderr
    run = admin.pytest(site, "--site-resume", *arguments, site_dir=folder).expect(0)
    assert list(run.verdicts.values()) == ["passed"] * 4
    assert "3 of 3 nodes tested (100%), 3 of them in pairs too" in run.stdout
    assert all(float(run.case(f"/n{n}]").properties["bus_bandwidth"]) > 0 for n in (2, 3, 4))
    lab.wait_until_empty()
    assert sorted(job.nodes for job in lab.history()) == ["n2", "n3", "n4", "n[2,4]", "n[2-3]", "n[3-4]"]
