"""The import workload, on small packages laid out as installers do."""

import json
import os
import subprocess
import sys

import pytest

from seatrial.jobs.rank_output import read_rank
from tests.support.machine import ROOT


@pytest.fixture
def imported(tmp_path):
    """`imported(name, files)` is the rank that imported `name` from a folder with these files."""

    def run(name, files):
        for path, text in files.items():
            (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / path).write_text(text)
        (tmp_path / "options.json").write_text(json.dumps({"packages": [name]}))
        command = [sys.executable, "-S", ROOT / "workloads/import_packages.py", tmp_path / "options.json"]
        with (tmp_path / "log").open("wb") as log:
            environment = os.environ | {"PYTHONPATH": f"{tmp_path}/first:{tmp_path}/lib"}
            subprocess.run(command, stdout=log, stderr=log, env=environment, check=False)
        return read_rank(0, tmp_path / "log")

    return run


def wheel(name, version, modules):
    record = "".join(f"{path},,\n" for path in modules)
    return {f"lib/{path}": text for path, text in modules.items()} | {f"lib/{name}-{version}.dist-info/RECORD": record}


LEARN = wheel("scikit_learn", "1.5.0", {"sklearn/__init__.py": "__version__ = '1.5.0'", "tests/__init__.py": "1/0"})
SILENT = wheel("quiet_lib", "3.1", {"hush.py": ""})


@pytest.mark.parametrize(
    ("name", "files", "version", "path"),
    [
        ("scikit-learn", LEARN, "1.5.0", "lib/sklearn/__init__.py"),
        ("Scikit_Learn", LEARN, "1.5.0", "lib/sklearn/__init__.py"),
        ("sklearn", LEARN, "1.5.0", "lib/sklearn/__init__.py"),
        ("quiet-lib", SILENT, "3.1", "lib/hush.py"),
        ("hush", SILENT, "3.1", "lib/hush.py"),
        ("quiet-lib", SILENT | {"first/hush.py": ""}, "", "first/hush.py"),
        ("scikit-learn", LEARN | {"first/sklearn.py": "__version__ = '0.9'"}, "0.9", "first/sklearn.py"),
        ("protobuf", wheel("protobuf", "4.25", {"google/protobuf/__init__.py": ""}), "4.25", "protobuf/__init__.py"),
        ("opencv", wheel("opencv", "4.8.0.76", {"cv2.py": "__version__ = '4.8.0'"}), "4.8.0.76", "cv2.py"),
        ("cudnn-cu12", wheel("cudnn_cu12", "9.1", {"nvidia/lib/libcudnn.so.9": ""}), "9.1", "9.1.dist-info"),
        ("Plain", {"lib/plain.py": "__version__ = '2'"}, "2", "plain.py"),
        ("egg", {"lib/yolk.py": "", "lib/egg-1.2-py3.6.egg-info/top_level.txt": "yolk\n"}, "1.2", "yolk.py"),
    ],
)
def test_the_version_is_that_of_what_was_really_imported(imported, name, files, version, path):
    start = imported(name, files).start
    assert start.versions[name] == version
    assert start.paths[name].endswith(path)


@pytest.mark.parametrize(
    ("name", "files", "message"),
    [
        ("absent", {}, "No module named 'absent'"),
        ("ghost", {"lib/ghost-1.0.dist-info/RECORD": "ghost/__init__.py,,\n"}, "No module named 'ghost'"),
        ("ghost", {"lib/ghost-1.0.dist-info/RECORD": "ghost-1.0.dist-info/METADATA,,\n"}, "No module named 'ghost'"),
        ("libs", {"lib/libs-1.0.dist-info/RECORD": "libs/libx.so.1,,\n"}, "No module named 'libs'"),
        ("hollow", {"lib/hollow/leftover.txt": ""}, "hollow is only a folder with no package"),
        ("horovod", {"lib/horovod/__init__.py": "__version__ = '0.28'"}, "No module named 'horovod.tensorflow'"),
    ],
)
def test_remains_of_a_package_do_not_pass(imported, name, files, message):
    rank = imported(name, files)
    assert message in rank.error.message
    assert not rank.ended


def test_no_workload_hides_a_module_of_pythons_or_of_the_stacks(stack):
    folders = [*stack("local").glob("lib/*/site-packages"), *stack("newest").glob("lib/*/site-packages")]
    taken = {path.name.partition(".")[0] for folder in folders for path in folder.iterdir()} | sys.stdlib_module_names
    assert "tf_keras" in taken
    assert not taken & {path.stem for path in (ROOT / "workloads").glob("*.py")}
