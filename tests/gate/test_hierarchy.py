"""The gate on the practice cluster: real frameworks in a hierarchy like EasyBuild's, and EasyBuild itself."""

import shlex

import pytest

from tests.support.machine import ROOT, tool_folder
from tests.support.module_tree import ModuleTree

BRANCH = "Compiler/GCC/13.3.0"
HOOKS = ROOT / "examples/easybuild/seatrial_hooks.py"
SLOW_KERNELS = """
    import builtins, sys, time

    def importing(name, *more, _import=builtins.__import__, **options):
        module = _import(name, *more, **options)
        if name == "torch" and hasattr(sys.modules.get("torch.nn.functional"), "conv2d"):
            builtins.__import__, functional = _import, sys.modules["torch.nn.functional"]
            fast = functional.conv2d
            functional.conv2d = lambda *given: time.sleep(0.2) or fast(*given)
        return module

    builtins.__import__ = importing
"""


@pytest.fixture
def tree(lab_admin):
    tree = ModuleTree(lab_admin.folder / "home", "lmod")
    lab_admin.env["HOME"] = tree.home
    return tree


@pytest.fixture
def add(tree, stack, lab):
    """`add(module, *lines)` writes into the compiler's branch. Only PyTorch loads FlexiBLAS, through SciPy-bundle."""

    def add(module, *lines):
        tree.add(f"{BRANCH}/{module}.lua", *lines)

    lab.add_profile("tree", f"export MODULEPATH={tree.home}/core LMOD_IGNORE_CACHE=1")
    tree.add("core/GCC/13.3.0.lua", f'prepend_path("MODULEPATH", "{tree.home}/{BRANCH}")')
    add("FlexiBLAS/3.4.4")
    add("SciPy-bundle/2024.05", 'depends_on("FlexiBLAS/3.4.4")')
    add("PyTorch/2.13.0", 'depends_on("SciPy-bundle/2024.05")', on("PATH", stack("torch") / "bin"))
    add("TensorFlow/2.1.0", on("PATH", stack("tf2.1") / "bin"))
    return add


def on(variable, folder):
    return f'prepend_path("{variable}", "{folder}")'


def draft(admin, *options):
    admin.seatrial("init", "mine", "--partition=cpu", *options).expect(0)
    return admin.folder / "sites/mine.yaml"


@pytest.mark.long
def test_a_healthy_version_passes_with_the_drafted_file_and_a_broken_dependency_fails_its_stack(
    lab_admin, lab, add, stack
):
    site = draft(lab_admin, "--probe")
    assert "tensorflow: 2.1." in site.read_text()
    add("TensorFlow/2.22.0", on("PATH", stack("newest") / "bin"))
    run = lab_admin.pytest(site, "--site-gate=TensorFlow/2.22", "-k", "imports").expect(0)
    assert run.verdicts == {"test_imports[tensorflow@cpu]": "passed"}

    shadow = lab_admin.write("flexiblas/libtorch_cpu.so", "cut short").parent
    add("FlexiBLAS/3.4.5", on("LD_LIBRARY_PATH", shadow))
    jobs = len(lab.history())
    run = lab_admin.pytest(site, "--site-gate=FlexiBLAS/3.4.5", "-k", "imports").expect(1)
    assert list(run.verdicts) == ["test_imports[pytorch@cpu]"]
    assert "libtorch_cpu.so" in run.case().message and "with the old FlexiBLAS/3.4.4 it passes" in run.case().message
    assert len(lab.history()) == jobs + 1


@pytest.mark.long
def test_a_slower_dependency_fails_only_the_speed_of_its_stack(lab_admin, lab, add):
    site = draft(lab_admin)
    add("FlexiBLAS/3.4.5", on("PYTHONPATH", lab_admin.write("flexiblas/sitecustomize.py", SLOW_KERNELS).parent))
    few_steps = [f"--site-set=checks.throughput.{key}=1" for key in ("warmup", "steps", "nodes", "batch")]
    run = lab_admin.pytest(site, "--site-gate=FlexiBLAS/3.4.5", "-k", "imports or throughput", *few_steps).expect(1)
    assert run.verdicts == {"test_imports[pytorch@cpu]": "passed", "test_throughput[pytorch@cpu/1n]": "regression"}
    assert "lower with FlexiBLAS/3.4.5 than with FlexiBLAS/3.4.4" in run.case("throughput").message
    assert len(lab.history()) == 1


@pytest.mark.long
def test_easybuild_installs_a_module_and_its_hook_gates_it(lab_admin, tree):
    prefix = lab_admin.folder / "apps"
    tree.profile(f"export MODULEPATH={prefix}/modules/all")
    stacks = {"app": {"modules": ["greeter/1"]}}
    site = lab_admin.site({"stacks": stacks, "scripts": {"greets": "greet"}, "checks": {"imports": False}})

    def install(version, program):
        recipe = f"""
            easyblock = "Bundle"
            name = "greeter"
            version = "{version}"
            toolchain = SYSTEM
            homepage = description = "Greets."
            postinstallcmds = ["cd %(installdir)s && mkdir bin && echo '{program}' >bin/greet && chmod +x bin/greet"]
            sanity_check_paths = {{"files": ["bin/greet"], "dirs": []}}
        """
        words = [
            *(tool_folder("easybuild") / "bin/eb", lab_admin.write(f"greeter-{version}.eb", recipe)),
            *(f"--prefix={prefix}", f"--tmpdir={lab_admin.folder}/tmp", f"--hooks={HOOKS}"),
            "--allow-use-as-root-and-accept-consequences",
        ]
        gate = shlex.join([str(lab_admin.bin / "pytest"), f"--site={site}"])
        env = {"SEATRIAL_GATE": gate, "EB_PYTHON": tool_folder("easybuild") / "bin/python"}
        return lab_admin.start("bash", "-lc", shlex.join(map(str, words)), env=env).wait()

    assert "greeter/1 was not judged" in install(1, "echo hello").expect(0).stdout
    assert "greeter/2 has passed Seatrial's gate" in install(2, "echo hello again").expect(0).stdout
    broken = install(3, "exit 3")
    assert broken.status != 0 and "greeter/3 did not pass Seatrial's gate (exit status 1)" in broken.output
