"""sites/hdfml.yaml on an Lmod hierarchy with a sticky stage. Noise in ImageNet's format stands in for ImageNet."""

import csv
import subprocess

import pytest

from tests.centres.centre import assert_only_the_imports_pass, centre, red_causes
from tests.support.lab import INSIDE

HIERARCHY = {
    "modules": {"Stages/2024": "core", "Stages/2025": None},
    "core": {"GCC/12.3.0": "gcc", "CUDA/12": None, "cuDNN/8.9.5.29-CUDA-12": None},
    "gcc": {"OpenMPI/4.1.5": "mpi", "Python/3.11.3": None, "libaio/0.3.113": None, "CMake/3.26.3": None},
    "mpi": {"MPI-settings/CUDA": None, "HDF5/1.14.2": None, "PnetCDF/1.12.3": None, "mpi4py/3.1.4": None},
}
"""Each tree's modules, and the tree that each opens."""

WRITE_RECORDS = """
import sys, tensorflow as tf
for shard in range(2):
    with tf.io.TFRecordWriter(f"{sys.argv[1]}/train-{shard:05}-of-01024") as records:
        for label in range(1, 9):
            example = tf.train.Example()
            image = tf.cast(tf.random.uniform((40, 50, 3), 0, 255), tf.uint8)
            example.features.feature["image/encoded"].bytes_list.value.append(tf.io.encode_jpeg(image).numpy())
            example.features.feature["image/class/label"].int64_list.value.append(label)
            records.write(example.SerializeToString())
"""
CHECKS = (
    "test_imports[tensorflow@gpu]",
    "test_mnist_converges[tensorflow@gpu]",
    "test_multi_worker_converges[tensorflow@gpu]",
    "test_throughput[tensorflow@gpu/synthetic/1n]",
    "test_throughput[tensorflow@gpu/synthetic/2n]",
    "test_scaling[tensorflow@gpu/synthetic/2n]",
    "test_throughput[tensorflow@gpu/imagenet/1n]",
)


def add_hierarchy(lab):
    for tree, modules in HIERARCHY.items():
        for name, opened in modules.items():
            lines = [f'prepend_path("MODULEPATH", "{INSIDE}/{opened}")'] if opened else []
            if name.startswith("Stages/"):
                lines.append('add_property("lmod", "sticky")')
            lab.add_module(f"{name}.lua", *lines, tree=tree)
    lab.add_module("StdEnv.lua", 'add_property("lmod", "sticky")')
    lab.add_profile("jsc", '[ -n "$LOADEDMODULES" ] || module load Stages/2025 StdEnv')


def scaling_table(run):
    with open(run.folder / "scaling.csv", newline="") as table:
        return list(csv.DictReader(table))


@pytest.fixture(scope="module")
def hdfml(start_lab, tmp_path_factory, stack):
    folder, venv = tmp_path_factory.mktemp("hdfml"), stack("newest")
    subprocess.run([venv / "bin/python", "-c", WRITE_RECORDS, folder], check=True, capture_output=True)
    conf = "PartitionName=batch Nodes=g[1-8]"
    with centre("hdfml", start_lab, folder, accounts=["trial"], conf=conf, nodes=1, gpu_nodes=8, cpus=48) as hdfml:
        add_hierarchy(hdfml.lab)
        hdfml.admin.env |= {"VENV": venv, "IMAGENET": folder}
        yield hdfml


@pytest.mark.long
def test_its_checks_pass(hdfml):
    run = hdfml.run_to_pass(CHECKS)
    imagenet = run.case("imagenet")
    assert hdfml.granted(imagenet, "Account", "Partition", "OverSubscribe") == ("trial", "batch", "NO")
    seen = hdfml.environment(imagenet)
    installed = {name for modules in HIERARCHY.values() for name in modules}
    assert set(seen["LOADEDMODULES"].split(":")) == installed - {"Stages/2025"}
    assert (seen["TF_USE_LEGACY_KERAS"], seen["VIRTUAL_ENV"]) == ("1", str(hdfml.admin.env["VENV"]))
    table = {(row["variant"], row["nodes"]): float(row["images_per_second"]) for row in scaling_table(run)}
    assert set(table) == {("imagenet", "1"), ("synthetic", "1"), ("synthetic", "2")}
    for (variant, nodes), speed in table.items():
        reported = run.case("test_throughput", f"{variant}/{nodes}n").properties["images_per_second"]
        assert speed == pytest.approx(float(reported), rel=0.01)


@pytest.mark.long
def test_with_its_gpus_expected_it_fails(hdfml):
    run = hdfml.run_expecting_gpus("-k", "synthetic and 1n").expect(1)
    assert red_causes(run) == {"gpu-not-visible"}
    assert hdfml.environment(run.case())["SLURM_GPUS_PER_NODE"] == "4"


@pytest.mark.long
def test_with_its_gpus_expected_no_check_that_needs_one_passes(hdfml):
    assert_only_the_imports_pass(hdfml.run_expecting_gpus())


def test_at_full_size_its_jobs_are_the_guides_and_slurm_accepts_them(hdfml):
    jobs = hdfml.plan()
    for source in ("synthetic", "imagenet"):
        for nodes in (1, 2, 4, 8):
            job = jobs[f"throughput[tensorflow@gpu/{source}/{nodes}n]"]
            assert not job.lacks(f"nodes={nodes} ntasks-per-node=1 gpus-per-node=4 cpus-per-task=8 exclusive")
            assert job.options("strategy", "model", "batch") == ("multi-worker", "resnet50", 128)
            assert bool(*job.options("data")) == (source == "imagenet")


@pytest.mark.long
def test_the_scaling_table_runs_to_eight_nodes(hdfml):
    run = hdfml.run("--site-set=checks.throughput.nodes=[1, 2, 4, 8]", "-k", "synthetic").expect(0)
    rows = scaling_table(run)
    assert [(row["nodes"], row["outcome"]) for row in rows] == [(count, "passed") for count in "1248"]
    assert run.case("test_throughput", "8n").properties["nodes"] == "g[1-8]"
