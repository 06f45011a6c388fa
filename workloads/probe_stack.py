"""Report which frameworks import here, and what the node has, for `seatrial init --probe`. It judges nothing.

Its argument names the fact that it reports.
"""

import glob
import importlib
import importlib.util
import os
import sys
from typing import Any, Dict

import trial
import trial_gpus
import trial_packages
import trial_stack

_GPU_MAKERS = ("0x10de", "0x1002")
_GPU_CLASSES = ("0x03", "0x12")


def main() -> None:
    found: Dict[str, Any] = {"cpus": len(os.sched_getaffinity(0)), "cards": _cards(), "versions": {}, "errors": {}}
    found["modules"] = [name for name in os.environ.get("LOADEDMODULES", "").split(":") if name]
    found["tools"] = {vendor: _ask(vendor) for vendor in ("nvidia", "amd")}
    trial.fact(sys.argv[1], found)
    frameworks = [each.PACKAGE for each in trial_stack.frameworks()]
    for name in filter(importlib.util.find_spec, [*frameworks, "horovod"]):
        trial.progress("importing " + name)
        # An import may crash the process, and then this is the last word.
        trial.fact(sys.argv[1], dict(found, errors=dict(found["errors"], **{name: "its import ended Python"})))
        try:
            found["versions"][name] = trial_packages.load(name)[0]
            if name == "horovod":
                extension = "tensorflow" if "tensorflow" in found["versions"] else "torch"
                found["mpi"] = bool(importlib.import_module("horovod." + extension).mpi_built())
        except Exception as error:  # noqa: BLE001
            found["errors"][name] = "{}: {}".format(type(error).__name__, error)[:300]
        trial.fact(sys.argv[1], found)


def _ask(vendor: str) -> Dict[str, Any]:
    try:
        return trial_gpus.ask_tool(vendor)
    except (trial.Problem, OSError) as error:
        return {"tool": vendor, "status": 1, "output": "", "errors": str(error)}


def _cards() -> int:
    """Count the GPUs on the PCI bus, which shows them even when their driver is broken."""
    count = 0
    for device in glob.glob("/sys/bus/pci/devices/*"):
        with open(device + "/vendor") as maker, open(device + "/class") as kind:
            count += maker.read().startswith(_GPU_MAKERS) and kind.read().startswith(_GPU_CLASSES)
    return count


if __name__ == "__main__":
    main()
