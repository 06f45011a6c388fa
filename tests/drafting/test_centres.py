"""`seatrial init` on the practice cluster, set up as centres do it. The frameworks are stand-ins."""

import contextlib
import tempfile
from pathlib import Path

import pytest

from seatrial.site.loader import load_site
from tests.drafting.test_live import install, remove_modules, stacks_of
from tests.support.colleague import Colleague

STAND_IN = """
    from types import SimpleNamespace
    __version__ = "{}"
    distributed, version = SimpleNamespace(is_available=lambda: False), SimpleNamespace(cuda=None)
"""


@pytest.fixture(scope="module")
def centre_lab(start_lab):
    conf = 'PartitionName=theirs Nodes=n1 AllowAccounts="other,deep learning" MaxTime=5'
    with start_lab(nodes=1, gpu_nodes=1, accounting=True, conf=conf) as lab:
        yield lab


@pytest.fixture
def centre(admin, centre_lab):
    admin.lab = centre_lab
    admin.env["HOME"] = admin.write("home/.keep", "").parent
    mark = centre_lab.begin_test()
    remove_modules(centre_lab)
    yield admin
    centre_lab.end_test(mark)


@pytest.fixture
def user(centre):
    """An ordinary user. Only root may enter pytest's own temporary folder."""
    with tempfile.TemporaryDirectory(prefix="seatrial-user-", dir="/tmp") as top:
        Path(top).chmod(0o755)
        with contextlib.closing(Colleague(Path(top, "home"), centre.lab, "nobody", "022")) as made:
            yield made


def drafted(admin):
    return admin.folder / "sites/x.yaml"


def torch(version):
    return "torch", STAND_IN.format(version)


def test_a_draft_survives_an_upgrade_and_not_a_mislabelled_module(centre):
    install(centre, "pytorch/2.12", *torch("2.12.1"))
    install(centre, "pytorch/2.13.0", *torch("2.13.0+cpu"))
    install(centre, "pytorch/2.14.0", *torch("2.13.0"))
    centre.lab.add_module("pytorch/.version", "set ModulesVersion 2.12")
    centre.seatrial("init", "x", "--probe", "-p", "cpu").expect(0)
    assert "pytorch/2.12 is the default" in drafted(centre).read_text()

    run = centre.pytest("x", "-k", "imports", "--site-swap=pytorch/2.12=pytorch/*").expect(1)
    assert [run.case(f"pytorch-{each}@").outcome for each in ("2.12", "2.13.0")] == ["passed", "passed"]
    assert run.case("pytorch-2.14.0@").cause == "version-mismatch"
    centre.pytest("x", "-k", "imports", "--site-gate=pytorch/2.13.0").expect(0)

    centre.lab.add_module("pytorch/.version", "set ModulesVersion 2.14.0")
    said = centre.seatrial("init", "y", "--probe", "-p", "cpu").expect(1).stdout
    assert "The module pytorch/2.14.0 holds torch 2.13.0" in said


def test_a_hierarchy_is_followed_by_its_defaults_and_extensions_are_no_modules(centre):
    lab = centre.lab
    for version in (12, 13):
        lab.add_module(f"GCC/{version}", f"prepend-path MODULEPATH /run/lab/gcc{version}")
    lab.add_module("GCC/.version", "set ModulesVersion 12")
    lab.add_module("PyTorch/2.0.lua", 'extensions("torch/2.0")', tree="gcc12")
    lab.add_module("PyTorch/2.1", tree="gcc12")
    lab.add_module("PyTorch/.version", "set ModulesVersion 2.0", tree="gcc12")
    lab.add_module("PyTorch/2.6", tree="gcc13")
    lab.add_module("jax/0.4", tree="gcc13")
    lab.add_module("Bundle/7.lua", 'extensions("tensorflow/2.9,jax/0.9")', tree="gcc13")

    said = centre.seatrial("init", "x").expect(0).stdout

    stacks = stacks_of(centre)
    assert {name: stack.modules for name, stack in stacks.items()} == {
        "pytorch": ("GCC/12", "PyTorch/2.0"),
        "jax": ("GCC/13", "jax/0.4"),
        "tensorflow": ("GCC/13", "Bundle/7"),
    }
    assert [list(stacks[name].module_versions) for name in ("pytorch", "jax", "tensorflow")] == [["torch"], ["jax"], []]
    assert "tensorflow/2.9 is no module, but an extension that Bundle/7 provides" in said
    assert "stacks.jax.modules: The default GCC" in said and "stacks.pytorch.modules" not in said
    text = drafted(centre).read_text()
    assert "[GCC/12, PyTorch/*] would also check PyTorch/2.1." in text and "does not reach other toolchains" in text
    site = centre.site({"stacks": {"tf": {"modules": ["GCC/13", "tensorflow/*"], "packages": ["tensorflow"]}}})
    refusal = centre.seatrial("validate", site).expect(4).stderr
    assert "tensorflow/2.9 is an extension, which comes with the modules [GCC/13, Bundle/7]" in refusal


def test_an_account_with_a_space_is_taken_where_only_it_is_admitted(centre):
    centre.lab.sacctmgr("add account '\"deep learning\"'", "add user root account='\"deep learning\"'")
    install(centre, "pytorch/2", *torch("2.1"))
    said = centre.seatrial("init", "x", "-p", "theirs", "--probe").expect(0).stdout
    assert load_site(drafted(centre)).targets[0].sbatch["account"] == "deep learning"
    assert "so deep learning is a guess" in said


def test_the_callers_cluster_is_the_one_described(centre):
    centre.seatrial("init", "x", env={"SLURM_CLUSTERS": "lab"}).expect(0)
    assert load_site(drafted(centre)).targets[0].sbatch["clusters"] == "lab"
    for value, told in (("other", "SLURM_CLUSTERS names other"), ("lab,other", "describes one cluster")):
        assert told in centre.seatrial("init", "y", env={"SLURM_CLUSTERS": value}).expect(4).stderr


def test_a_link_in_the_current_folder_stays_in_the_paths_that_jobs_get(centre):
    centre.write("real/job.sh", "source v/bin/activate\nsrun python torch_job.py")
    centre.write("real/mine.yaml", "workdir: runs\nhistory: past\nprofile: system\nscripts: {here: 'true'}")
    (centre.folder / "link").symlink_to("real")
    line = f"cd link; {centre.bin}/seatrial init x --from job.sh && {centre.bin}/pytest --site mine.yaml"
    centre.start("bash", "-c", line).wait().expect(0)
    assert f"venv: {centre.folder}/link/v\n" in (centre.folder / "real/sites/x.yaml").read_text()
    (script,) = centre.folder.glob("real/runs/mine/latest/jobs/*/job.sh")
    assert f"{centre.folder}/link/runs" in script.read_text() and "/real" not in script.read_text()
    centre.start("bash", "-c", f"cd link; {centre.bin}/pytest --site mine.yaml --site-plan --site-dir d").wait().expect(
        0
    )
    (script,) = centre.folder.glob("real/d/jobs/*/job.sh")
    assert f"{centre.folder}/link/d" in script.read_text()


@pytest.mark.parametrize(
    ("private", "options", "expected"),
    [
        ("nodes", (), {"cpu": None, "gpu": 1}),
        ("partitions", (), {"default": None}),
        ("partitions", ("-p", "gpu"), {"gpu": 1}),
        ("jobs", (), {"cpu": None, "gpu": 4}),
    ],
)
def test_private_data_is_named_and_the_rest_is_drafted(centre, user, private, options, expected):
    conf = centre.lab.folder / "etc/slurm/slurm.conf"
    before = conf.read_text()
    try:
        conf.write_text(f"{before}PrivateData={private}\n")
        centre.lab.run("scontrol", "reconfigure")
        said = user.seatrial("init", "x", *options).expect(0).stdout
    finally:
        conf.write_text(before)
        centre.lab.run("scontrol", "reconfigure")
    nodes = [target.node_type for target in load_site(drafted(user)).targets]
    assert {node.name: node.gpus and node.gpus.count for node in nodes} == expected
    assert ("PrivateData hides" in said) == (private != "jobs")
