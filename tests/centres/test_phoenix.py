"""sites/phoenix.yaml with conda on top of a module, and banners in the output. Made-up reviews stand in for IMDB's."""

import pickle
import random

import pytest

from tests.centres.centre import assert_only_the_imports_pass, centre, recorded, red_causes
from tests.support.machine import tool_folder

PROLOG = """
echo 'print ---------------------------------------'
echo 'print Begin Slurm Prolog: Fri Nov-11-2022 11:15:15'
echo "print Job ID:     $SLURM_JOB_ID"
"""
EPILOG = """#!/bin/bash
printf '%s\\n' 'Begin Slurm Epilog: Fri Nov-11-2022 11:16:02' "Job ID:     $SLURM_JOB_ID" 'Exit code: 0' \\
  >>"$(/usr/bin/scontrol show job "$SLURM_JOB_ID" | /usr/bin/sed -n 's/^ *StdOut=//p')"
"""
CHECKS = [f"test_{check}[tensorflow@rtx6000]" for check in ("imports", "mnist_converges", "imdb_converges")]
COSTLY = ("mnist",)
"""Run only with --long."""


def write_reviews(path):
    """In the layout of the guide's pickle. A fifth of a review's words tell its label."""
    chance = random.Random(0)
    labels = [chance.randrange(2) for _ in range(3000)]
    reviews = [
        [chance.randrange(4 + 50 * label, 54 + 50 * label) for _ in range(40)] + chance.choices(range(4, 9999), k=160)
        for label in labels
    ]
    path.write_bytes(pickle.dumps([reviews[:2500], labels[:2500], reviews[2500:], labels[2500:], {"film": 19}]))


@pytest.fixture(scope="module")
def phoenix(start_lab, tmp_path_factory, stack):
    folder, venv, conda = tmp_path_factory.mktemp("phoenix"), stack("local"), tool_folder("conda")
    epilog = folder / "epilog"
    epilog.write_text(EPILOG)
    epilog.chmod(0o755)
    options = {
        "nodes": 0,
        "gpu_nodes": 1,
        "gpus": "RTX6000:4",
        "cpus": 24,
        "prolog": PROLOG,
        "conf": f"Epilog={epilog}",
    }
    with centre("phoenix", start_lab, folder, accounts=["trial"], qos=["inferno"], **options) as phoenix:
        # conda's matplotlib needs a newer C++ library than the system's, which TensorFlow would load first.
        (folder / "lib").mkdir()
        (folder / "lib/libstdc++.so.6").symlink_to(conda / "envs/extras/lib/libstdc++.so.6")
        phoenix.lab.add_module(
            "tensorflow-gpu/2.15.1",
            f"prepend-path PATH {{{venv}/bin:{conda}/condabin}}",
            f"prepend-path LD_LIBRARY_PATH {{{folder}/lib}}",
            f"prepend-path PYTHONPATH {{{venv}/lib/python3.11/site-packages}}",
        )
        write_reviews(folder / "imdb_data.pickle")
        phoenix.admin.env |= {"CONDA_ENV": "extras", "IMDB_DATA": folder / "imdb_data.pickle"}
        yield phoenix


@pytest.mark.long
def test_its_checks_pass(phoenix, long):
    run = phoenix.run_to_pass(CHECKS, () if long else COSTLY)
    imdb = run.case("imdb")
    curve = recorded(run, imdb)["curves"]["test_accuracy"]
    assert (len(curve), curve[-1]) == (3, float(imdb.properties["accuracy"]))
    job = imdb.properties["job_id"]
    assert phoenix.granted(imdb, "Account", "QOS", "TimeLimit") == ("trial", "inferno", "00:05:00")
    assert [dump.name for dump in (phoenix.lab.folder / "log").glob(f"env.{job}.*")] == [f"env.{job}.batch.0"], (
        "srun ran"
    )
    (log,) = run.folder.rglob(f"job-{job}.log")
    assert "Begin Slurm Prolog" in log.read_text()
    assert log.read_text().endswith("Exit code: 0\n")


def test_the_extra_library_comes_only_from_the_conda_environment(phoenix):
    run = phoenix.run("--site-set=stacks.tensorflow.conda=null", "-k", "imports").expect(1)
    assert run.case().cause == "python-package-missing"
    assert "matplotlib" in run.case().message


def test_with_its_gpus_expected_it_fails(phoenix):
    run = phoenix.run_expecting_gpus("-k", "imdb").expect(1)
    assert red_causes(run) == {"gpu-not-visible"}
    assert phoenix.granted(run.case(), "TresPerNode")[0].endswith("gpu:RTX6000:1")


@pytest.mark.long
def test_with_its_gpus_expected_no_check_that_needs_one_passes(phoenix):
    assert_only_the_imports_pass(phoenix.run_expecting_gpus())


def test_at_full_size_its_jobs_are_the_guides_and_slurm_accepts_them(phoenix):
    jobs = phoenix.plan()
    job = jobs["imdb[tensorflow@rtx6000]"]
    assert not job.lacks("nodes=1 gres=gpu:RTX6000:1 time=5 qos=inferno account=trial")
    assert "seatrial_modules=(tensorflow-gpu/2.9.0)" in job.lines
