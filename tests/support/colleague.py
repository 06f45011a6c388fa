"""Ordinary users of the practice cluster, for tests that are run by root."""

import os
import pwd
import shlex
import sys
from pathlib import Path

import seatrial
from tests.support.admin import Admin
from tests.support.machine import require

TEAM = 100
"""The group `users`."""


class Colleague(Admin):
    """An admin who is one of the system's own unprivileged users, in the group TEAM, with a home in `folder`."""

    def __init__(self, folder, lab, name, umask):
        require(name in {user.pw_name for user in pwd.getpwall()}, f"there is no user {name}")
        self.user, self.umask = pwd.getpwnam(name), umask
        if name not in lab.run("sacctmgr", "--noheader", "show", "user", name).stdout:
            lab.sacctmgr(f"add user {name} account=proj")
            lab.wait_until_accepted(name)
        Path(folder).mkdir()
        os.chown(folder, self.user.pw_uid, self.user.pw_gid)
        super().__init__(folder, lab)
        self.env |= {"HOME": str(folder), "USER": name, "LOGNAME": name, "TMPDIR": str(folder)}

    def start(self, *words, **options):
        become = f"setpriv --reuid={self.user.pw_uid} --regid={self.user.pw_gid} --groups={TEAM}"
        script = "\n".join([*_mounts(self.folder / ".view"), f"umask {self.umask}", f'exec {become} "$@"'])
        return super().start("unshare", "--mount", "sh", "-ec", script, "sh", *words, **options)


def _mounts(spare):
    """Commands that show Python and the checkout to the user, where they lie in a folder that only root may enter.

    They run in a mount namespace of the command's own. The rest of such a folder is hidden, and no mode changes.
    """
    needed = sorted(
        {Path(each).resolve() for each in (sys.base_prefix, sys.prefix, Path(seatrial.__file__).parents[1])}
    )
    closed = {path: [each for each in path.parents if not each.stat().st_mode & 0o001] for path in needed}
    hidden = {path: parents[-1] for path, parents in closed.items() if parents}
    commands = [["umask", "022"]]
    for number, path in enumerate(hidden):
        commands += [["mkdir", "-p", spare / str(number)], ["mount", "--bind", path, spare / str(number)]]
    commands += [["mount", "-t", "tmpfs", "-o", "mode=755", "view", top] for top in set(hidden.values())]
    for number, path in enumerate(hidden):
        commands += [["mkdir", "-p", path], ["mount", "--bind", spare / str(number), path]]
    return [shlex.join(map(str, command)) for command in commands]
