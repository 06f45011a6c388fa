"""Commands that fail inside `setup` and `run` while the shell goes on, each kind beside healthy shell."""

import pytest

from tests.support.admin import Admin
from tests.support.own_checks import give_home

BAD = """sh -c 'echo "ModuleNotFoundError: No module named '"'absent'"'" >&2; exit 1'"""
MISSING = "python-package-missing"
LIBRARY = "false\nls /no/such/folder\nactivate() { ls /no/such/folder; false && true; export READY=1; }\n"
LIBRARY += "refuse() { echo 'error: there is no such thing' >&2; true; return 1; }\n"

RED_RUNS = {
    "first_line": (f"{BAD}\necho done", MISSING),
    "semicolon": (f"{BAD}; echo done", MISSING),
    "and_list": (f"cd / && {BAD} && echo trained\necho done", MISSING),
    "background": (f"{BAD} &", MISSING),
    "background_wait": (f"{BAD} & wait", MISSING),
    "background_then_more": (f"{BAD} &\nsleep 0.2\nwait\necho done", MISSING),
    "background_by_id": (f"{BAD} & p=$!\nsleep 0.2\nwait $p\necho done", MISSING),
    "background_forgotten": (f"{BAD} &\necho started", MISSING),
    "background_silent": ("sh -c 'exit 3' & sleep 0 & wait", "unknown"),
    "function": (f"main() {{\n  {BAD}\n  echo done\n}}\nmain", MISSING),
    "loop": (f"for i in $(seq 50); do grep -q x /dev/null; done\nfor i in 1; do {BAD}; done; exit 0", MISSING),
    "pipeline": (f"{BAD} | cat | cat\necho done", MISSING),
    "into_grep": ("no_such_program | grep loss\necho done", "unknown"),
    "substitution": (f'echo "got $({BAD})"', MISSING),
    "subshell": (f"({BAD}; echo on)", MISSING),
    "no_folder": ("cd /no/such/folder\necho done", "unknown"),
    "segfault": ("ulimit -c 0; { sh -c 'kill -SEGV $$'; } 2>/dev/null; echo done", "unknown"),
    "sourced_function": ('source "$SEATRIAL_SITE_DIR/library.sh"\nrefuse\necho done', "unknown"),
    "subshell_exit": ("(echo 'error: no input' >&2; exit 1)\necho done", "unknown"),
    "background_killed": ("sh -c 'kill -9 $$' &\nwait\necho done", "unknown"),
    "own_exit_trap": (f"trap : EXIT\n{BAD} & p=$!\nwhile kill -0 $p 2>/dev/null; do sleep 0.1; done", MISSING),
    "several_awaited": (f"{BAD} & a=$!; true & wait $a $!", MISSING),
    "srun_line": ("echo 'srun: error: Node failure on n3'", "node-failure"),
}
WARNED_RUNS = {
    "grep": "grep absent /dev/null\necho done",
    "after_a_guarded_error": f"{BAD} || true; sh -c 'exit 2'; echo done",
    "helper_gone": "true & p=$!\nwait $p\nkill $p\necho done",
    "figures": "sh -c 'echo 3 passed, 0 failed; echo relative error 1e-9; exit 2'\necho done",
    "traced": "set -x\nsh -c 'exit 2' error: failed\necho done",
}
CLEAN_RUNS = {
    "quoted_true": "true",
    "guards": f"{BAD} || true\nif {BAD}; then exit 9; fi\n! {BAD}\nx=$({BAD}) || x=1\nwhile {BAD}; do :; done",
    "guarded_lists": f"{BAD} && exit 9 || true\nif {BAD} && true; then exit 9; fi\nf() {{ {BAD} && :; }}; f || :",
    "conditions": "[ -f /none ] && exit 9\n[[ -f /no && a ]] && exit 9\nno &>/dev/null && exit 9\ni=0; ((i++)); :",
    "helper": "sleep 60 & p=$!\nkill $p\nwait $p\nsleep 60 &\nkill %%; wait",
    "helper_by_job": "sleep 60 &\nkill -9 %1\nwait",
    "early_reader": "yes | head -1\necho done",
    "function_asks": "say() { echo 'error handling is on'; [ -f /none ] && exit 9; }\nsay\necho done",
    "helper_trap": "sleep 60 &\ntrap 'kill $!' EXIT\necho done",
    "heredoc": "cat <<'END' >text && cat text\na && b &\nEND\n[ \"$(cat text)\" = 'a && b &' ]",
    "sourced": 'source "$SEATRIAL_SITE_DIR/library.sh"\nactivate\n[ $READY = 1 ]',
    "state": "set -eu\ncd / && true | (exit 0)\n[ ${#PIPESTATUS[@]} = 2 ]\necho a word\n[ $_ = word ]",
    "blocks": "case a in\n(a|b) cd / && cd .;;\n*) exit 9\nesac\nfor ((i=0;i<2;i++)); do cd / &&\n cd /tmp # &\ndone",
    "words": "echo 'Node failure on n3'; echo 'Detected 2 oom-kill events'; echo 'Exceeded job memory limit: 0'",
}
RED_SETUPS = {
    "block": "export A=1\nsource /no/such/conda.sh && conda activate tf\nexport B=1\n",
    "semicolon": "source /no/such/conda.sh && conda activate tf; export A=1",
    "continued": "source /no/such/conda.sh 2>/dev/null &&\n  conda activate tf\nexport A=1",
    "in_if": "if true; then\n  [ -d / ] && cd /no/such && export A=1\nfi\nexport B=1",
    "eval": 'eval "$(no_such_spack load --sh x)"',
    "eval_piped": 'eval "$(no_such_spack load | cat)"',
    "eval_silent": 'eval "$(false)"\nexport A=1',
    "process": "source <(no_such_spack env)",
    "export": "export ROOT=$(no_such_spack location)",
    "refused": 'source "$SEATRIAL_SITE_DIR/library.sh"\nrefuse no_such_module\nexport A=1',
    "function": "prepare() { source /no/such/conda.sh; export A=1; }\nprepare",
}
CLEAN_SETUPS = {
    "conditions": "[ -f /none ] && exit 9\ncommand -v no && exit 9\nno >/dev/null 2>&1 && exit 9\ncd / && cd /tmp",
    "guards": 'source /none && exit 9 || true\neval "$(no_tool)" || true\nif [ -n "$(no_tool)" ]; then exit 9; fi',
    "sourced": 'source "$SEATRIAL_SITE_DIR/library.sh" && activate\nactivate',
    "hook": "eval \"$(echo 'hook() { ls /no/such; false; true; }')\"\nhook",
    "asking": "has_gpu() { [ -e /none ]; }\nhas_gpu && exit 9\nset -eu\ncd / && export A=1",
}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    admin = give_home(Admin(tmp_path_factory.mktemp("hidden")))
    admin.write("library.sh", LIBRARY)
    runs = {name: text for name, (text, _) in RED_RUNS.items()} | WARNED_RUNS | CLEAN_RUNS
    stacks = {f"red_{name}": {"setup": text} for name, text in RED_SETUPS.items()}
    stacks |= {f"clean_{name}": {"setup": text} for name, text in CLEAN_SETUPS.items()}
    scripts = {name: {"run": text, "stacks": ["plain"]} for name, text in runs.items()}
    scripts["ready"] = {"run": "true", "stacks": list(stacks)}
    yield admin.pytest(admin.site({"scheduler": "local", "stacks": stacks | {"plain": {}}, "scripts": scripts}))
    admin.close()


def warnings(run, *parts):
    (case,) = [case for case in run.record["cases"] if all(part in case["id"] for part in parts)]
    return case.get("warnings", [])


@pytest.mark.parametrize("name", RED_RUNS)
def test_a_command_that_fails_with_an_error_is_red_wherever_it_stands(run, name):
    assert run.case(f"/{name}]").cause == RED_RUNS[name][1]


@pytest.mark.parametrize("name", WARNED_RUNS)
def test_a_command_that_fails_without_an_error_is_a_warning(run, name):
    assert run.case(f"/{name}]").outcome == "passed"
    (warning,) = warnings(run, f"/{name}]")
    assert "which went on" in warning


@pytest.mark.parametrize("name", CLEAN_RUNS)
def test_a_healthy_script_passes_without_a_warning(run, name):
    assert (run.case(f"/{name}]").message, warnings(run, f"/{name}]")) == ("", [])


@pytest.mark.parametrize("name", RED_SETUPS)
def test_a_failure_in_setup_is_red_and_named(run, name):
    case = run.case(f"[red_{name}@")
    assert case.outcome == "failure"
    assert "setup" in case.message
    assert any(word in case.message for word in ("no/such", "no_such", "$(false)"))


@pytest.mark.parametrize("name", CLEAN_SETUPS)
def test_a_healthy_setup_passes_without_a_warning(run, name):
    assert (run.case(f"[clean_{name}@").message, warnings(run, f"[clean_{name}@")) == ("", [])


def test_under_slurm_only_the_commands_own_output_counts(lab_admin):
    noisy = f"{BAD} || true\nexport N=$(grep -c x /dev/null)"
    stacks = {"noisy": {"setup": noisy}, "broken": {"setup": RED_SETUPS["eval"]}}
    scripts = {
        "quiet": f"{BAD} || true\nsh -c 'exit 2'\necho done",
        "one_rank": {"run": f"[ $SEATRIAL_RANK = 0 ] || {BAD}\necho done", "nodes": 2, "stacks": ["noisy"]},
    }
    run = give_home(lab_admin).pytest(lab_admin.site({"stacks": stacks, "scripts": scripts})).expect(1)
    assert run.case("[noisy@", "/quiet]").outcome == "passed"
    assert len(warnings(run, "[noisy@", "/quiet]")) == 2
    assert "Python cannot find absent, for rank 1" in run.case("/one_rank]").message
    assert "no_such_spack: command not found" in run.case("[broken@").message


def test_true_and_false_in_quotes_are_commands(admin):
    site = admin.site("scheduler: local\nscripts: {good: 'true', bad: \"false\", off: false}")
    assert sorted(case.outcome for case in give_home(admin).pytest(site).expect(1).cases) == ["failure", "passed"]
