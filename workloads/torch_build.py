"""How PyTorch was built, for the start record. This file does not import it."""

from typing import Any, Dict

from trial_stack import dotted

PACKAGE = "torch"
TITLE = "PyTorch"
COMPANIONS = ()


def describe(torch: Any) -> Dict[str, Any]:
    distributed = torch.distributed.is_available()
    nccl = distributed and torch.distributed.is_nccl_available()
    found = {
        "cuda_build": torch.version.cuda is not None,
        "cuda": torch.version.cuda,
        "rocm": getattr(torch.version, "hip", None),
        "nccl_built": nccl,
        "mpi_built": distributed and torch.distributed.is_mpi_available(),
        "gloo_built": distributed and torch.distributed.is_gloo_available(),
    }
    if nccl:
        version = torch.cuda.nccl.version()
        found["nccl"] = dotted(version) if isinstance(version, int) else ".".join(map(str, version))
    return found
