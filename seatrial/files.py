"""Writing files on shared file systems, where locks are missing and others may be reading."""

import os
import shlex
import stat
import threading
from contextlib import suppress
from pathlib import Path


def write_atomically(path: Path, text: str, mode: int = 0o644) -> None:
    """Write a file so that readers see the old content or the new, never a part. Only its owner may write it."""
    draft = path.with_name(f".{path.name}.{os.getpid()}-{threading.get_native_id()}.tmp")
    try:
        with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, mode), "wb") as stream:
            stream.write(text.encode("utf-8", "surrogateescape"))
        os.replace(draft, path)
    except BaseException:
        draft.unlink(missing_ok=True)
        raise


def make_folder(path: Path, *, private: bool = False) -> Path:
    """Create a folder and its missing parents. Only their owner may write to them, whatever the umask.

    Inside a team's folder the umask decides whether the group may write too, except for a `private` folder itself.
    """
    if not path.parent.is_dir():
        make_folder(path.parent)
    path.mkdir(mode=0o775 if not private and is_a_teams(path.parent) else 0o755, exist_ok=True)
    return path


def is_a_teams(path: Path) -> bool:
    """Whether a folder, or else its nearest parent that exists, is setgid and writable by its group but not by all."""
    mode = _nearest_folder(path)[1]
    return mode & (stat.S_ISGID | stat.S_IWGRP | stat.S_IWOTH) == stat.S_ISGID | stat.S_IWGRP


def why_locked_out(error: OSError) -> str:
    """Advice for a write that failed because a colleague made a folder without the team's umask. Otherwise empty."""
    if not isinstance(error, PermissionError) or not error.filename:
        return ""
    folder, mode = _nearest_folder(Path(os.fsdecode(error.filename)).parent)
    if mode & stat.S_IRWXG == stat.S_IRWXG or not any(map(is_a_teams, folder.parents)):
        return ""
    mend = shlex.join(["chmod", "g+rwxs", str(folder)])
    return f"To share it with the team, its owner must run `{mend}`, and use umask 002."


def _nearest_folder(path: Path) -> tuple[Path, int]:
    """The path or its nearest parent that can be seen, with its mode."""
    for each in (path, *path.parents):
        with suppress(OSError):
            return each, each.stat().st_mode
    return path, 0


def as_the_user_sees(path: str | os.PathLike[str] = ".") -> Path:
    """Make a path absolute by the shell's $PWD, since a link on the way there may lead elsewhere on a compute node."""
    if os.path.isabs(path):
        return Path(path)
    with suppress(OSError):
        shown = os.path.normpath(os.path.join(os.environ.get("PWD", ""), path))
        # $PWD may be stale, and `..` leaves a link's target, not the link.
        if os.path.isabs(shown) and os.path.realpath(shown) == os.path.realpath(path):
            return Path(shown)
    return Path(path).absolute()


def umask() -> int:
    """The caller's umask. It is read from /proc, because os.umask also sets it."""
    try:
        status = Path("/proc/self/status").read_text(errors="replace")
        return int(status.partition("\nUmask:")[2].split()[0], 8)
    except (OSError, IndexError):
        return 0o022


def job_umask() -> int:
    """The caller's umask, with writing by others taken out."""
    return umask() | 0o022


def state_home() -> Path:
    """Seatrial's own folder under XDG_STATE_HOME."""
    return Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state") / "seatrial"
