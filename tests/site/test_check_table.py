"""A check is one row, and needs no framework."""

import json

from seatrial.site.cases import cases
from seatrial.site.checks import CHECKS, Checks
from seatrial.site.show import as_data

PLUGIN = """
    from seatrial.site.checks import CHECKS, CheckSpec, Scope

    CHECKS["greeting"] = CheckSpec(None, Scope.STACK, applies=lambda target: "WHO" in target.stack.env)
"""
CHECK = """
    from seatrial import Job, job

    @job(check="greeting")
    def greeting(target):
        return Job(run="echo hello $WHO")

    def test_greeting(greeting):
        assert "hello world" in greeting.ranks[0].log.read_text()
"""


def test_the_table_and_the_typed_settings_agree():
    with_settings = [(name, spec.settings) for name, spec in CHECKS.items() if spec.settings]
    assert with_settings == [(name, field.annotation) for name, field in Checks.model_fields.items()]


def test_a_row_for_each_stack_runs_without_a_framework(admin):
    admin.write("plugin/greeting_row.py", PLUGIN)
    admin.write("test_greeting.py", CHECK)
    admin.env["PYTHONPATH"] = str(admin.folder / "plugin")
    stacks = {"right": {"env": {"WHO": "world"}}, "wrong": {"env": {"WHO": "moon"}}, "other": {"packages": ["json"]}}
    site = admin.site({"scheduler": "local", "stacks": stacks})
    run = admin.pytest(site, "-p", "greeting_row", "test_greeting.py").expect(1)
    assert run.verdicts == {"test_greeting[right@default]": "passed", "test_greeting[wrong@default]": "wrong-result"}
    assert "the stack right gets no check" in admin.pytest(site, "test_greeting.py").expect(4).output


def test_a_job_of_no_bundled_check_has_one_case(sites):
    target = sites.target("")
    for check in (None, "unheard-of"):
        assert [(case.id, case.target) for case in cases(target, check)] == [("tf@default", target)]


def test_a_scripts_case_carries_only_its_own_script(sites):
    found = {case.id: list(case.target.scripts) for case in cases(sites.target("scripts: {a: x, b: y}"), "script")}
    assert found == {"default@default/a": ["a"], "default@default/b": ["b"]}


def test_the_stacks_that_are_left_out_are_kept_apart_and_not_shown(sites):
    text = "stacks: {chosen: {packages: x}, spare: {packages: x}}"
    site = sites.load(text, stacks=["chosen"])
    assert [target.id for target in site.targets] == ["chosen@default"]
    assert [target.id for target in site.other_targets] == ["spare@default"]
    assert "spare" not in json.dumps(as_data(site))
    assert sites.load(text).other_targets == ()
