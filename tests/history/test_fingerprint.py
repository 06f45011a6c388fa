from pathlib import Path

from seatrial.history.fingerprint import describe, differences, merge, observe, unseen, with_modulefile_digests
from seatrial.jobs.rank_output import Rank, Start
from seatrial.jobs.result import Attempt, JobResult, Shape

NOTES = {"modules": "cuda/12:tf/2.15", "modulefiles": "/m/cuda/12:/m/tf/2.15", "slurm": "slurm 23.11.1"}


def seen(notes=NOTES, *, imported=True, cudnn="8.9.5", job="4711", folder="/w/run1", **machine):
    machine = {"python": "3.11.7", "kernel": "5.14", "installed": {"numpy": "1.26.4"}, "env": {}, **machine}
    versions = {"cudnn": cudnn, "numpy": machine["installed"].get("numpy")}
    start = Start(0, 1, None, versions, {}, {"horovod": {"nccl": True}}) if imported else None
    ranks = (Rank(0, Path("log"), machine=machine, start=start),) if machine["python"] else ()
    result = JobResult(None, Shape(), Attempt("name", job), Path(folder, "jobs/a"), Path("log"), ranks, notes=notes)
    return observe(result)


def changes(before, after):
    return describe(differences(before, after))


def test_versions_read_as_an_admin_would_say_them_and_each_once():
    after = seen(cudnn="9.1.0", installed={"numpy": "2.0.1"})
    assert changes(seen(), after) == "cuDNN 8.9.5 -> 9.1.0, numpy 1.26.4 -> 2.0.1"


def test_a_failed_import_still_shows_what_is_installed():
    notes = {**NOTES, "modules": "cuda/12:tf/2.16", "modulefiles": "/m/cuda/12:/m/tf/2.16"}
    after = seen(notes, imported=False, installed={"numpy": "2.0.1", "six": "1.16"})
    assert changes(seen(), after) == "module tf 2.15 -> 2.16, numpy 1.26.4 -> 2.0.1, six 1.16 added"


def test_what_was_not_observed_is_no_change():
    assert changes(seen(), seen({}, python=None)) == changes(seen({}, python=None), seen()) == ""
    stopped = {"modules": "cuda/13", "modulefiles": "/m/cuda/13", "failed": "module tf"}
    assert changes(seen(), seen(stopped, python=None)) == "module cuda 12 -> 13, module tf 2.15 -> (not loaded)"
    assert unseen(seen(), seen({}, python=None)) == "loading its modules"
    assert unseen(seen(), seen(python=None)) == "Python"
    assert unseen(seen(), seen(imported=False)) == ""


def test_what_has_gone_is_a_change():
    before = seen(env={"NCCL_IB_HCA": "mlx5_0"})
    after = seen({**NOTES, "modules": "tf/2.15", "modulefiles": "/m/tf/2.15"})
    assert changes(before, after) == "module cuda 12 removed, $NCCL_IB_HCA mlx5_0 removed"


def test_job_ids_run_folders_and_ranks_are_left_out():
    def night(job, folder):
        env = {"CUDA_VISIBLE_DEVICES": job, "HOROVOD_RANK": job, "OMPI_MCA_orte_hnp_uri": job, "TF_CONFIG": job}
        env |= {"CUDA_CACHE_PATH": f"/tmp/{job}/cache", "PYTHONPATH": f"{folder}/workloads", "OMP_NUM_THREADS": "4"}
        return seen(job=job, folder=folder, env=env)

    assert night("4", "/w/run1") == night("5120", "/w/run2")


def test_secrets_are_left_out():
    fingerprint = seen(env={"TF_API_TOKEN": "hunter2", "NCCL_COOKIE": "hunter2", "https_proxy": "http://me:hunter2@p"})
    assert "hunter2" not in str(fingerprint)
    assert fingerprint["env https_proxy"] == "http://***@p"


def test_a_variable_that_differs_between_jobs_is_no_change_when_one_job_runs_alone():
    one, other = seen(env={"OMP_NUM_THREADS": "4", "HOROVOD_CONTROLLER": "gloo"}), seen(env={"OMP_NUM_THREADS": "40"})
    assert changes(merge([one, other]), one) == changes(merge([one, other]), other) == ""


def test_meeting_fewer_kinds_of_node_is_no_change_but_a_new_kind_is():
    both = merge([seen(kernel="5.14"), seen(kernel="5.15")])
    assert changes(both, seen(kernel="5.15")) == ""
    assert changes(seen(kernel="5.14"), both) == "kernel 5.14 -> 5.14, 5.15"


def test_a_module_file_that_was_edited_in_place(tmp_path):
    def night(text):
        (tmp_path / "2.15").write_text(text)
        return with_modulefile_digests(seen({"modules": "tf/2.15", "modulefiles": str(tmp_path / "2.15")}))

    assert changes(night("one"), night("two")) == "file of module tf was edited"


def test_a_long_search_path_shows_the_entries_that_differ():
    shared = ":".join(f"/apps/library-{number}/lib" for number in range(20))
    before, after = (seen(env={"LD_LIBRARY_PATH": f"/cuda/{n}/lib:{shared}"}) for n in (12, 13))
    assert changes(before, after) == "$LD_LIBRARY_PATH ...:/cuda/12/lib -> ...:/cuda/13/lib"


def test_a_comma_in_a_version_does_not_shuffle_it():
    start = Start(0, 1, None, {"mpi": "Open MPI v4.1.4, package: Debian OpenMPI, May 26, 2022", "x": "b, a"}, {}, {})
    ranks = (Rank(0, Path("log"), start=start),)
    found = observe(JobResult(None, Shape(), Attempt("name", "1"), Path("/w/jobs/a"), Path("log"), ranks, notes=NOTES))
    assert (found["version mpi"], found["version x"], found["system Slurm"]) == ("Open MPI v4.1.4", "b; a", "23.11.1")
