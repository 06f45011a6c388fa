"""What `make` says and does on a machine that lacks something."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.machine import ROOT, program, require

NEEDS_THE_CLUSTER = "tests/centres/test_lab.py::test_a_job_spans_nodes_and_only_the_gpu_partition_has_gpus"
NOISY_SOURCE = "".join(f"void warn{number}() {{ int error; }}\n" for number in range(30))

STAND_IN_UV = """
    #!/bin/bash
    [[ $1 == venv ]] || exec cat >/dev/null
    install -D -t "${!#}/bin" "$STAND_INS/pip" "$STAND_INS/python"
"""
# It delivers a source package with the header that needs a patch, and compiles ops.cc with the flags meant for CMake.
# Its wheel is a copy of those flags.
STAND_IN_PIP = r"""
    #!/bin/bash
    set -e
    folder=${*: -2:1}
    case $1 in
      download)
        cd "$(mktemp -d -p "$STAND_INS")"
        name=horovod-${*: -1} && name=${name/horovod==/}
        headers=$name/third_party/flatbuffers/include/flatbuffers
        mkdir -p "$headers"
        cp "$STAND_INS/stl_emulation.h" "$headers"
        tar -czf "$folder/$name.tar.gz" "$name" ;;
      wheel)
        flags=$(grep CMAKE_CXX_FLAGS "$CMAKE_TOOLCHAIN_FILE" | cut -d'"' -f2)
        header=${*: -1}/third_party/flatbuffers/include/flatbuffers/stl_emulation.h
        c++ -fsyntax-only -Wall $flags -include "$header" "$STAND_INS/ops.cc"
        install -D "$CMAKE_TOOLCHAIN_FILE" "$folder/horovod.whl" ;;
    esac
"""


@pytest.fixture
def as_a_user():
    """The words that run a command as someone other than root, who still has this user's files."""
    words = [program("unshare"), "--map-user=1000", "--map-group=1000"]
    require(subprocess.run([*words, "true"], capture_output=True).returncode == 0, "user namespaces are refused")
    return words


@pytest.fixture
def build_horovod(admin):
    """Run tools/horovod-wheel with the real compiler on a few lines of C++, and with stand-ins for the installers."""
    program("c++")
    uv = admin.write("uv", STAND_IN_UV)
    uv.chmod(0o755)
    admin.write("pip", STAND_IN_PIP)
    admin.write(
        "stl_emulation.h",
        "using size_type = int; struct span { const size_type count_; void clear() { count_ = 0; } };\n",
    )
    variables = {"XDG_CACHE_HOME": admin.folder / "cache", "STAND_INS": admin.folder}

    def build(source, on_import="pass", compiler=None):
        admin.write("ops.cc", source)
        admin.write("python", f"#!/bin/sh\nexec {shlex.join([sys.executable, '-c', on_import])}\n")
        words = [ROOT / "tools/horovod-wheel", uv, sys.executable, "gloo"]
        return admin.start(*words, env=variables | {"CXX": compiler}).wait()

    return build


def errors_in(admin, log):
    path = admin.folder / "build.log"
    path.write_text(log)
    return admin.start(ROOT / "tools/build-errors", path).wait().expect(0).stdout.splitlines()


def test_help_lists_every_target(admin):
    shown = admin.start(program("make"), "help", cwd=ROOT).wait().expect(0).stdout
    files = [ROOT / "Makefile", *(path for path in ROOT.glob("tools/*.mk") if path.name != "setup.mk")]
    targets = {name for path in files for name in re.findall(r"^([a-z][\w-]*):(?!=)", path.read_text(), re.M)}
    assert {"demo", "test", "drills"} <= targets
    assert targets - set(re.findall(r"(?:^make|\|) ([\w-]+)", shown, re.M)) == {"help"}


def test_without_a_compiler_horovod_is_refused_before_anything_is_fetched(admin):
    variables = {"XDG_CACHE_HOME": admin.folder / "cache", "CXX": "no-such-compiler"}
    done = admin.start(ROOT / "tools/horovod-wheel", "false", sys.executable, "gloo", env=variables).wait().expect(1)
    assert (done.stdout, done.stderr) == (
        "",
        "Horovod cannot be compiled: there is no C++ compiler. Install g++, or set CXX.\n",
    )
    assert not (admin.folder / "cache").exists()


def test_a_failed_build_by_a_stand_in_for_pip_shows_its_error_and_leaves_only_the_log(admin, build_horovod):
    done = build_horovod(NOISY_SOURCE + "int broken = undeclared;\n").expect(1)
    (log,) = (admin.folder / "cache/seatrial").iterdir()
    assert log.read_text().count("warning: ") == 30
    first, *errors, last = (line for line in done.stderr.splitlines() if "compiling Horovod:" not in line)
    assert first.startswith("Compiling Horovod")
    assert len(errors) == 1
    assert re.search(r"ops.cc:31:\d+: error: .*undeclared", errors[0])
    assert last == f"Horovod cannot be compiled: the build failed. The whole log is {log}"


def test_a_build_by_a_stand_in_for_pip_with_only_warnings_is_cached(build_horovod):
    done = build_horovod(NOISY_SOURCE).expect(0)
    assert Path(done.stdout.strip()).is_file()
    assert "warning" not in done.stderr
    again = build_horovod("This would not compile.").expect(0)
    assert (again.stdout, again.stderr) == (done.stdout, "")


def test_a_build_by_a_stand_in_for_pip_has_the_headers_that_horovod_omits(build_horovod):
    done = build_horovod('std::uint8_t byte; std::logic_error error("");\n').expect(0)
    assert Path(done.stdout.strip()).is_file()


@pytest.mark.parametrize(
    ("library", "static"), [("$STAND_INS/libstdc++.a", True), ("/usr/lib", False), ("absent.a", False)]
)
def test_only_a_stand_in_compiler_with_its_own_library_links_it_statically(admin, build_horovod, library, static):
    admin.write("libstdc++.a", "")
    compiler = admin.write("compiler", f'#!/bin/sh\necho "{library}"\n')
    compiler.chmod(0o755)
    wheel = Path(build_horovod("", compiler=compiler).expect(0).stdout.strip())
    assert ("-static-libstdc++" in wheel.read_text()) == static


def test_a_wheel_from_a_stand_in_for_pip_that_does_not_load_is_not_cached(admin, build_horovod):
    done = build_horovod("", on_import="raise ImportError('undefined symbol: f')").expect(1)
    assert "ImportError: undefined symbol: f\nHorovod cannot be compiled: the new wheel does not load." in done.stderr
    assert [path.suffix for path in (admin.folder / "cache/seatrial").iterdir()] == [".log"]


@pytest.mark.parametrize(
    "errors",
    [
        ["common.h:343:18: error: 'logic_error' is not a member of 'std'"],
        ["ops.cc:1:10: fatal error: mpi.h: No such file or directory"],
        ["c++: fatal error: Killed signal terminated program cc1plus"],
        ["ops.cc:9:1: internal compiler error: Segmentation fault"],
        ["ld: cannot find -lgloo", "ops.cc:(.text+0x5): undefined reference to `f()'"],
        ["CMake Error at FindMPI.cmake:230 (message):", "  Could NOT find MPI", "  (missing: MPI_CXX_FOUND)"],
    ],
    ids=["compiler", "header", "killed", "crash", "linker", "cmake"],
)
def test_the_errors_of_a_build_are_shown_once_without_its_warnings_and_echoes(admin, errors):
    before = [
        "I port.cc:113] You may see different results due to floating-point round-off errors",
        "-- Could NOT find NVTX (missing: NVTX_INCLUDE_DIR)",
        "CMake Warning at CMakeLists.txt:1 (message):",
        "  Not an error",
        "error.h:7:3: warning: unused variable 'error' [-Wunused-variable]",
        '    7 |   auto error = "gloo: error: timeout";',
    ]
    after = ["make[2]: *** [ops.cc.o] Error 1", "error: subprocess-exited-with-error", "ERROR: Failed building wheel"]
    # pip indents the output of a build, and CMake parts its paragraphs with empty lines.
    assert errors_in(admin, "".join(f"  {line}\n\n" for line in before * 30 + errors * 2 + after)) == errors


def test_a_build_that_failed_before_the_compiler_shows_the_error_of_pip(admin):
    error = "ERROR: No matching distribution found for horovod==0.28.1"
    assert errors_in(admin, f"WARNING: Retrying after an error\n{error}\nCleaning up\n") == [error]


def test_a_log_shows_its_first_20_errors_or_else_its_last_20_lines(admin):
    errors = [f"ops.cc:{number}:1: error: " + "long" * 200 for number in range(50)]
    assert errors_in(admin, "\n".join(errors)) == [error[:400] for error in errors[:20]]
    steps = [f"step {number}" for number in range(50)]
    assert errors_in(admin, "\n".join(steps)) == steps[-20:]


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        ({"DEBIAN": "12 11"}, "DEBIAN takes 12, 13 or both, not '11'."),
        ({"SOURCE": "no such; thing"}, "SOURCE is neither a folder nor a git revision: no such; thing"),
        ({"ROOTS": ROOT / "roots"}, f"ROOTS must be outside the checkout, and {ROOT}/roots is inside it."),
        ({"DEBIAN": "13", "ROOTS": f"{ROOT}-roots"}, "only root can run debootstrap and chroot."),
    ],
    ids=["release", "source", "roots", "good settings"],
)
def test_the_fresh_demo_names_a_bad_setting_before_it_asks_for_root(admin, as_a_user, settings, reason):
    variables = {"SOURCE": admin.folder} | settings
    done = admin.start(*as_a_user, ROOT / "tools/fresh-system", "demo", env=variables).wait().expect(2)
    assert done.stderr == f"fresh-demo: {reason}\n"


def test_the_fresh_demo_leaves_a_folder_alone_that_it_did_not_make(admin, as_a_user):
    own = admin.write("debian12/notes.txt", "mine")
    namespaces = [program("unshare"), "--map-root-user", "--pid", "--fork"]
    arguments = ("bookworm", own.parent, "source.tar", "newcomer", "demo")
    done = admin.start(*namespaces, ROOT / "tools/in-fresh-system", *arguments).wait()
    assert "did not make it. Choose another ROOTS." in done.expect(1).stderr
    assert own.read_text() == "mine"


def test_a_user_is_told_which_packages_are_missing_and_goes_on(admin, as_a_user):
    done = admin.start(*as_a_user, ROOT / "tools/system-packages", "no-such-package").wait().expect(0)
    assert re.search("nothing is installed. Tests skip without.*: no-such-package", done.stdout)


@pytest.mark.parametrize(("ci", "status", "count"), [(None, 0, "1 skipped"), ("true", 1, "1 error")])
def test_for_a_user_a_cluster_test_skips_with_the_reason_but_not_in_ci(admin, as_a_user, ci, status, count):
    options = ["-rsE", "-pno:cacheprovider", f"--basetemp={admin.folder / 'temp'}", NEEDS_THE_CLUSTER]
    done = admin.start(*as_a_user, admin.bin / "pytest", *options, cwd=ROOT, env={"CI": ci}).wait().expect(status)
    assert "the practice cluster takes root" in done.stdout
    assert count in done.stdout


def test_the_fresh_systems_get_just_the_packages_that_the_readme_names():
    installed = re.search(r"readme_packages=\((.*)\)", (ROOT / "tools/in-fresh-system").read_text())[1]
    assert f"`apt install {installed}`" in (ROOT / "README.md").read_text()
