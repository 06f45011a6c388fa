"""How TensorFlow was built, for the start record. This file does not import it."""

from typing import Any, Dict

PACKAGE = "tensorflow"
TITLE = "TensorFlow"
COMPANIONS = ("keras", "tf_keras")


def describe(tf: Any) -> Dict[str, Any]:
    info = tf.sysconfig.get_build_info() if hasattr(tf.sysconfig, "get_build_info") else {}
    cuda = bool(tf.test.is_built_with_cuda())
    return {
        "cuda_build": cuda,
        "cuda": info.get("cuda_version") if cuda else None,
        "cudnn": info.get("cudnn_version") if cuda else None,
        "rocm": (info.get("rocm_version") or "unknown") if tf.test.is_built_with_rocm() else None,
    }
