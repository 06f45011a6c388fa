"""Writing files on shared file systems, where locks are missing and others may be reading."""

import os
import threading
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


def make_folder(path: Path) -> Path:
    """Create a folder and its missing parents, none of them writable by others whatever the umask."""
    if not path.parent.is_dir():
        make_folder(path.parent)
    path.mkdir(mode=0o755, exist_ok=True)
    return path


def job_umask() -> int:
    """The caller's umask, with writing by others taken out. It is read from /proc, because os.umask also sets it."""
    try:
        status = Path("/proc/self/status").read_text(errors="replace")
        return int(status.partition("\nUmask:")[2].split()[0], 8) | 0o022
    except (OSError, IndexError):
        return 0o022


def state_home() -> Path:
    """Seatrial's own folder under XDG_STATE_HOME."""
    return Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state") / "seatrial"
