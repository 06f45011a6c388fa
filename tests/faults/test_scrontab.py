"""What `seatrial nightly --for scrontab` prints, given to Slurm's own scrontab."""

import re

import pytest

from tests.history.test_nightly import assert_it_ran, printed_on_the_cluster
from tests.support.lab import USER
from tests.support.machine import wait_for
from tests.support.own_checks import give_home


@pytest.fixture
def cron_admin(admin, new_lab):
    admin.lab = new_lab(nodes=2)
    if admin.lab.release == "22.05":
        pytest.skip("Debian's Slurm 22.05 has no scrontab")
    return admin


def install_for_every_minute(admin, table):
    path = admin.write("table", re.sub(r"^17 2 ", "* * ", table, flags=re.M))
    admin.start("scrontab", path).wait().expect(0)


@pytest.mark.parametrize("folder", ["with a space", pytest.param("100%", marks=pytest.mark.long)])
def test_the_entry_runs_the_suite_as_a_job_with_its_options(cron_admin, folder):
    cron_admin.folder.chmod(0o755)
    lab, cron_admin.folder = cron_admin.lab, cron_admin.folder / folder
    cron_admin.folder.mkdir()
    give_home(cron_admin).env["XDG_STATE_HOME"] = cron_admin.folder / "state"
    table = printed_on_the_cluster(cron_admin, "--for=scrontab", "--sbatch=comment=every#night", "--sbatch=mem=200M")
    assert "the partition allows 60 minutes" in table.stderr and "login shell" not in table.stderr
    install_for_every_minute(cron_admin, table.stdout)
    (entry,) = lab.queue()
    assert "Comment=every#night" in lab.run("scontrol", "show", "job", entry.id).stdout
    wait_for(lambda: entry.id in [job.id for job in lab.ended()], "the nightly's own job to end", interval=1)
    cron_admin.start("scrontab", "-r").wait().expect(0)
    # The check got two nodes, so nothing of the one-task job around the harness reached it.
    assert assert_it_ran(cron_admin).properties["nodes"] == "n[1-2]"


def test_an_account_without_a_shell_is_warned(cron_admin):
    lab, accounts = cron_admin.lab, cron_admin.lab.folder / "etc/passwd"
    accounts.write_text(accounts.read_text().replace(f"{USER}:/bin/bash", f"{USER}:/usr/sbin/nologin"))
    table = printed_on_the_cluster(cron_admin, "--for=scrontab")
    assert f"the login shell of {USER} is /usr/sbin/nologin. Slurm may hold this entry" in table.stderr
    if lab.release == "26.05":
        install_for_every_minute(cron_admin, table.stdout)
        wait_for(lambda: "env retrieval failed" in lab.queue()[0].reason.replace("_", " "), "the hold", 200, 2)
