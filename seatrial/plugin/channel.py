"""A channel between an xdist worker and the main process, over which the worker calls that process's objects.

It is a channel of xdist's own gateway, so it needs no file or port, and closes when either process dies.
"""

from __future__ import annotations

import pickle
import threading
import traceback
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

import pytest


def serve(channel: Any, objects: Mapping[str, object]) -> None:
    """Answer one worker's calls in a thread, as each may wait for a job."""

    def answer() -> None:
        with suppress(EOFError, OSError):
            for message in channel:
                try:
                    name, method, arguments = pickle.loads(message)
                    reply = pickle.dumps((getattr(objects[name], method)(*arguments), ""))
                except Exception:  # noqa: BLE001 - the worker must not wait for ever
                    reply = pickle.dumps((None, traceback.format_exc()))
                channel.send(reply)

    threading.Thread(target=answer, name="seatrial-worker-channel", daemon=True).start()


class Remote:
    """In a worker, stands for one of the served objects. It has that object's methods, with positional arguments."""

    def __init__(self, channel: Any, name: str) -> None:
        self._channel, self._name = channel, name

    def __getattr__(self, method: str) -> Callable[..., Any]:
        def call(*arguments: object) -> Any:
            try:
                self._channel.send(pickle.dumps((self._name, method, arguments)))
                value, error = pickle.loads(self._channel.receive())
            except (EOFError, OSError):
                pytest.exit("the main pytest process has ended")
            if error:
                raise RuntimeError(f"the main pytest process could not answer:\n{error}")
            return value

        return call
