"""The table of frameworks: the package that brings each one, and the workloads that run its checks.

Other modules read `FRAMEWORKS` each time they need it, so a pytest plugin can add a row before the site is loaded.
"""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Workload:
    """The program that runs one check with one framework."""

    file: str
    """A name in workloads/, or an absolute path."""
    packages: tuple[str, ...] = ()
    """What the stack must declare besides the framework."""
    horovod: bool = False
    """Whether its ranks join a Horovod world."""
    tfrecords: bool = False
    """Whether it can take its images from the check's `data`."""
    links: bool = False
    """Whether it times single links: those of a node's GPUs, or each rail between two nodes."""


@dataclass(frozen=True)
class Framework:
    """A deep-learning framework that a stack can declare."""

    name: str
    """The package, as it is imported and as it stands in test ids."""
    title: str
    """Its name in messages. In lower case, it names the stacks that `seatrial init` drafts."""
    workloads: dict[str, Workload]
    """By check. "node" is the sweep's job for one node."""
    aliases: tuple[str, ...] = ()
    """Other names under which a site may declare the package, in lower case and with hyphens."""
    key_packages: tuple[str, ...] = ()
    """How the names start of other packages that it rests on. A change in one is listed early."""
    env_prefixes: tuple[str, ...] = ()
    """The variables that start with one of these and an underscore go into the fingerprint."""
    volatile_variables: tuple[str, ...] = ()
    """Those among them that are set anew for each job."""
    module_pattern: str = ""
    """For `seatrial init`: matches the name of its module, without version or flavour. Empty for `name`."""
    clue_pattern: str = ""
    """For `seatrial init`: matches text that hints at it, such as an image's name. Empty for `name`."""
    likeliest: bool = False
    """For `seatrial init`: the one to guess where nothing hints at any."""
    tells_nccl: bool = False
    """Whether each of its workloads reports if it was built with NCCL. Otherwise only Horovod can tell."""
    launcher: str = ""
    """A launcher that comes with it, and so starts no other framework's workloads."""
    newcomer: bool = False
    """Site files could list its package before it had a row. Their other cases keep their ids, and they stay valid."""


_GPU_PREFIXES = ("NVIDIA", "CUBLAS", "MIOPEN", "ROCBLAS", "HSA", "GPU", "OFI_NCCL")


def env_prefixes() -> list[str]:
    """Those of the frameworks and of their GPU libraries. A run records them, so that the list can grow."""
    return [*(prefix for framework in FRAMEWORKS.values() for prefix in framework.env_prefixes), *_GPU_PREFIXES]


FRAMEWORKS: dict[str, Framework] = {
    "tensorflow": Framework(
        name="tensorflow",
        title="TensorFlow",
        workloads={
            "gpus": Workload("tf_gpus.py"),
            "mnist": Workload("tf_mnist.py"),
            "allreduce": Workload("hvd_allreduce.py", ("horovod",), horovod=True),
            "allreduce/without-horovod": Workload("tf_allreduce.py"),
            "throughput": Workload("hvd_throughput.py", ("horovod",), horovod=True, tfrecords=True),
            "throughput/multi-worker": Workload("tf_throughput.py", tfrecords=True),
            "multi_worker": Workload("tf_multi_worker.py"),
            "imdb": Workload("tf_imdb.py"),
            "compile": Workload("tf_compile.py"),
            "hardware": Workload("tf_hardware.py"),
            "node": Workload("tf_node.py"),
        },
        aliases=("tensorflow-cpu", "tensorflow-gpu", "tensorflow-rocm"),
        key_packages=("keras", "protobuf", "h5py", "ml-dtypes"),
        env_prefixes=("TF", "XLA", "KERAS"),
        volatile_variables=("TF_CONFIG",),
        module_pattern="tensorflow2?",
        clue_pattern="tensorflow|keras|(?<![a-z])tf(?![a-z])",
    ),
    "torch": Framework(
        name="torch",
        title="PyTorch",
        workloads={
            "gpus": Workload("torch_gpus.py"),
            "mnist": Workload("torch_mnist.py"),
            "allreduce": Workload("torch_allreduce.py", links=True),
            "throughput": Workload("torch_throughput.py"),
            "compile": Workload("torch_compile.py"),
            "training": Workload("torch_training.py"),
            "hardware": Workload("torch_hardware.py", links=True),
            "node": Workload("torch_node.py"),
        },
        aliases=("pytorch",),
        env_prefixes=("TORCH", "PYTORCH"),
        module_pattern="(?:py)?torch",
        clue_pattern=r"torch|lightning|deepspeed|megatron|vllm|(?<![a-z])(?:pt(?=[-_\d])|(?:ddp|fsdp)(?![a-z]))",
        likeliest=True,
        launcher="torchrun",
        tells_nccl=True,
    ),
    "jax": Framework(
        name="jax",
        title="JAX",
        workloads={
            "gpus": Workload("jax_gpus.py"),
            "mnist": Workload("jax_mnist.py"),
            "allreduce": Workload("jax_allreduce.py"),
            "throughput": Workload("jax_throughput.py"),
            "compile": Workload("jax_compile.py"),
            "hardware": Workload("jax_hardware.py"),
            "node": Workload("jax_node.py"),
        },
        key_packages=("jaxlib", "jax-cuda", "jax-rocm", "ml-dtypes"),
        env_prefixes=("JAX", "XLA"),
        clue_pattern="(?<![a-z])(?:jax|flax)(?![a-z])",
        newcomer=True,
    ),
}
"""By name."""
