"""How the time of `seatrial diagnose` grows with a log, on ordinary logs and on ones made to be slow.

Exits with 1 if a byte of the long log costs more than twice what it costs in the short one.
"""

from __future__ import annotations

import base64
import io
import random
import sys
import time

from seatrial.diagnosis.log_analysis import diagnose_log
from seatrial.diagnosis.signatures import catalogue
from seatrial.logs import blocks

SHORT, LONG = 250_000, 2_000_000


def fillers() -> dict[str, bytes]:
    patterns = [pattern for signature in catalogue().signatures for pattern in signature.match]
    words = sorted({word for p in patterns for group in (p.words, *p.choices) for word in group})
    chance = random.Random(0)
    return {
        "training output": b"Epoch 3/90 - 12s - loss: 0.4312 - accuracy: 0.8711 - error rate: 0.1289\n",
        "random bytes": chance.randbytes(SHORT),
        "one line of one letter": b"x",
        "base64": base64.encodebytes(chance.randbytes(LONG)),
        "one line of `Error `": b"Error ",
        "one line without a space": b"error.",
        "a harmless error on every line": b"InternalError: Unable to register cuFFT factory\n",
        "the signatures' words, shuffled": b" ".join(chance.choices(words, k=30_000)),
        "near misses": b"gpu failed: Error cuda out memory NCCL WARN " * 20 + b"\n",
    }


def seconds_a_megabyte(filler: bytes, size: int) -> float:
    log = (filler * (size // len(filler) + 1))[:size]
    began = time.process_time()
    diagnose_log(blocks(io.BytesIO(log)))
    return (time.process_time() - began) / size * 1e6


def main() -> int:
    linear = True
    print(f"{'CPU seconds a megabyte':36}{SHORT / 1e6:5} MB{LONG / 1e6:5} MB")
    for name, filler in fillers().items():
        seconds_a_megabyte(filler, SHORT // 10)
        short, long = seconds_a_megabyte(filler, SHORT), seconds_a_megabyte(filler, LONG)
        print(f"{name:36}{short:8.2f}{long:8.2f}", flush=True)
        linear &= long <= 2 * short
    return int(not linear)


if __name__ == "__main__":
    sys.exit(main())
