"""Saving a trainer's state with torch.distributed.checkpoint, and restoring it from the files of other nodes."""

import contextlib
import errno
import os
import re
import shutil
import socket
import tempfile
import time
import traceback
from typing import Any, Callable, Dict, Iterator, List

import torch
import torch.distributed.checkpoint as checkpoints
import trial
from torch_trainer import held, own_part

_APPEARS_WITHIN = 10
"""Seconds in which a shared file system shows a new folder to the other nodes."""
_CACHED_AT_MOST = 70
"""Seconds for which a node may go on taking a file for missing. NFS's own default is at most 60."""
# PyTorch's writer turns an OSError into one of these.
_NOT_WRITTEN = re.compile("unexpected pos|file write failed|PytorchStreamWriter")
_NOT_THE_FILES = re.compile("CUDA|HIP|[Mm]emory")


@contextlib.contextmanager
def shared_folder(parent: str) -> Iterator[str]:
    """A new folder that every rank has seen. It is removed afterwards."""

    def make() -> str:
        if trial.RANK:
            return ""
        os.makedirs(parent, exist_ok=True)
        return tempfile.mkdtemp(prefix="seatrial-checkpoint-", dir=parent)

    def find() -> None:
        deadline = time.monotonic() + _APPEARS_WITHIN
        while not os.path.isdir(folder):
            if time.monotonic() > deadline:
                raise OSError("it cannot see the folder that rank 0 made there")
            trial.pulse("looking for the checkpoint's folder")
            time.sleep(0.2)

    folder = _on_every_rank(make, "no checkpoint can be written to " + parent, _is_write_error)[0]
    try:
        _on_every_rank(find, "the nodes do not share " + parent, _is_write_error)
        yield folder
    finally:
        # Every rank tries, because the first one to end with an error takes the others down.
        shutil.rmtree(folder, ignore_errors=True)


def save(state: Dict[str, Any], folder: str) -> float:
    """Write each rank's part, through to the disk. Returns the seconds that the slowest rank took."""

    def write() -> float:
        began = time.perf_counter()
        store = getattr(checkpoints, "save", None) or checkpoints.save_state_dict
        try:
            store(dict(state), storage_writer=checkpoints.FileSystemWriter(folder))
        except (Exception, checkpoints.CheckpointException) as error:
            # PyTorch's writer does not pass on why it failed.
            if shutil.disk_usage(folder).free < 2**20:
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC)) from error
            raise
        return time.perf_counter() - began

    what = "the checkpoint could not be written to " + os.path.dirname(folder)
    return float(max(_on_every_rank(write, what, _is_write_error)))


def restore(state: Dict[str, Any], folder: str, device: Any) -> float:
    """Fill the state from the checkpoint. Returns the seconds that the slowest rank took to read.

    A rank that read its own shards would be served from its node's cache. So each tensor is read whole by one rank,
    from the files of all nodes, and then handed to the others.
    """
    names = sorted(state, key=lambda name: (state[name].numel(), name))

    def empty(name: str) -> Any:
        return torch.empty(state[name].shape, dtype=state[name].dtype, device=device)

    # Counted from the last rank, since old releases leave all writing of unsharded tensors to the first.
    readers = {name: trial.WORLD - 1 - number % trial.WORLD for number, name in enumerate(names)}
    mine = {name: empty(name) for name in names if readers[name] == trial.RANK}

    def read() -> float:
        _forget_cached(folder)
        began = time.perf_counter()
        load = getattr(checkpoints, "load", None) or checkpoints.load_state_dict
        load(mine, storage_reader=checkpoints.FileSystemReader(folder), no_dist=True)
        return time.perf_counter() - began

    what = "the checkpoint in {} could not be read back".format(os.path.dirname(folder))
    seconds = _on_every_rank(read, what, lambda error: not _NOT_THE_FILES.search(repr(error)))
    for name in names:
        trial.pulse("handing out the checkpoint")
        whole = mine.pop(name) if name in mine else empty(name)
        torch.distributed.broadcast(whole, readers[name])
        held(state[name]).copy_(own_part(whole, state[name]))
    return float(max(seconds))


def _forget_cached(folder: str) -> None:
    # Listing the folder also makes NFS forget that a file was missing. Other caches hold that until it runs out.
    deadline = time.monotonic() + _CACHED_AT_MOST
    for path in [os.path.join(folder, name) for name in os.listdir(folder)]:
        while not os.path.exists(path) and time.monotonic() < deadline:
            trial.pulse("waiting for the checkpoint's files to show")
            time.sleep(0.2)
        with open(path, "rb") as stream, contextlib.suppress(OSError):
            os.posix_fadvise(stream.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def _is_write_error(error: BaseException) -> bool:
    return isinstance(error, OSError) or _NOT_WRITTEN.search(str(error)) is not None


def _on_every_rank(action: Callable[[], Any], what: str, blames_files: Callable[[BaseException], bool]) -> List[Any]:
    """Run the action, and return each rank's result. If the files fail any rank, all end with the same account."""
    result, fault = None, ""
    try:
        result = action()
    except (Exception, checkpoints.CheckpointException) as error:  # noqa: BLE001
        traceback.print_exc()
        failures = getattr(error, "failures", {trial.RANK: (error,)})
        # PyTorch tells every rank what went wrong on any of them.
        if trial.RANK in failures:
            own = failures[trial.RANK][0]
            if not blames_files(own):
                raise own from None
            fault = "rank {} on {}: {}".format(trial.RANK, socket.gethostname(), str(own) or repr(own))
    gathered: List[Any] = [None] * trial.WORLD
    torch.distributed.all_gather_object(gathered, (result, fault))
    for _, fault in gathered:
        if fault:
            raise trial.Problem("filesystem", "{}: {}".format(what, fault))
    return [result for result, _ in gathered]
