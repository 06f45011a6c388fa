"""Seeded properties: text stays text, and no input ends in anything but a Site or a SiteError."""

import contextlib
import json

import yaml
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from seatrial.site import quantities
from seatrial.site.model import Site, SiteError
from seatrial.site.parsing.grammar import ListOf, MapOf, SectionRule, site_rule
from seatrial.site.variables import escape
from seatrial.time_limits import parse_seconds

seeded = settings(derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck))

AWKWARD = [
    "$(id)",
    "`id`",
    "$HOME",
    "${A}",
    "$",
    "'",
    '"',
    "\\",
    "%j",
    " ",
    "#",
    ": ",
    ";",
    "é",
    "\U0001f600",
    "0123",
    "{",
    "}",
]
lines = st.lists(st.sampled_from(AWKWARD), max_size=6).map(lambda parts: f"a{''.join(parts)}z")
SCALARS = [
    "",
    "null",
    "0",
    "1",
    "-1",
    "true",
    "no",
    "1e999",
    "2h",
    "a",
    "a.b",
    "$NOPE",
    "${",
    "(",
    "(x)",
    "\n",
    "~x",
    "9" * 5000,
]
scalars = st.sampled_from([*SCALARS, "srun", "none", "torch", "default", None])


def documents(rule):
    """Mostly of the right shape, so that they get past the first test."""
    wrong = scalars | st.lists(scalars, max_size=2) | st.just({"a": {}})
    if isinstance(rule, SectionRule):
        entries = [st.tuples(st.just(key), documents(inner)) for key, inner in rule.fields.items()]
        right = st.lists(st.one_of(entries), max_size=4).map(dict)
    elif isinstance(rule, MapOf):
        right = st.dictionaries(st.sampled_from(["a", "torch", "time", "default"]), documents(rule.value), max_size=2)
    elif isinstance(rule, ListOf):
        right = st.lists(documents(rule.item), max_size=2)
    else:
        return scalars
    return st.integers(0, 7).flatmap(lambda draw: wrong if draw == 7 else right)


def loaded_or_refused(sites, content, **options):
    """The site, or None if it was refused with errors that name their place."""
    try:
        site = sites.load(content, **options)
    except SiteError as error:
        assert str(error)
        for line in str(error).splitlines():
            assert line.startswith((str(sites.folder), "--site-", "Stopped"))
        return None
    assert isinstance(site, Site)
    assert site.targets
    return site


@seeded
@given(lines)
def test_text_stays_text(sites, text):
    stack = {"modules": [escape(text)], "venv": f"/{escape(text)}", "env": {"A": text}, "setup": [text]}
    content = {"sbatch": {"comment": escape(text)}, "stacks": {text: stack}, "scripts": {text: {"run": text}}}
    for written in (json.dumps(content, ensure_ascii=False), yaml.safe_dump(content)):
        target = sites.target(written.encode(), sets=[f"sbatch.wckey={escape(text)}"])
        assert target.sbatch == {"comment": text, "wckey": text}
        assert (target.stack.name, target.stack.modules, target.stack.venv) == (text, (text,), f"/{text}")
        assert (target.stack.env, target.stack.setup, target.scripts[text].run) == ({"A": text}, (text,), text)


def test_any_document_loads_or_is_refused(sites):
    loaded = set()

    @settings(seeded, max_examples=300)
    @given(documents(site_rule()), documents(site_rule()))
    def load(parent, child):
        with contextlib.suppress(TypeError):
            parent = {"stacks": {"a": {"packages": "torch"}}, **parent}
            child = {**child, "extends": "parent"}
        sites.write(json.dumps(parent).encode(), "parent")
        loaded.add(loaded_or_refused(sites, json.dumps(child).encode()) is not None)

    load()
    assert loaded == {True, False}


def test_a_damaged_file_loads_or_is_refused(sites):
    whole = b"sbatch: &s\n  time: 10:00\nstacks:\n  tf:\n    sbatch: *s\n    packages: [torch]\n    setup: |\n      x\n"
    whole += b'checks: {mnist: {min_accuracy: 95%}}\nworkdir: "/a\\u00e9"\n'
    assert str(sites.load(whole).workdir) == "/a\u00e9"
    loaded = set()

    @settings(seeded, max_examples=300)
    @given(
        st.integers(0, 150),
        st.integers(0, 5),
        st.binary(max_size=3) | st.sampled_from([s.encode() for s in "&*!|>[{'\"\t\n-?%@"]),
    )
    def load(start, length, junk):
        loaded.add(loaded_or_refused(sites, whole[:start] + junk + whole[start + length :]) is not None)

    load()
    assert loaded == {True, False}


def test_any_site_set_loads_or_is_refused(sites):
    assert sites.target("", sets=["stacks.tf.env.tf=a"]).stack.env == {"tf": "a"}
    keys = st.sampled_from(["stacks", "tf", "checks", "mnist", "variants", "sbatch", "env", ""])
    loaded = set()

    @seeded
    @given(st.lists(keys, max_size=5), scalars)
    def load(path, value):
        loaded.add(loaded_or_refused(sites, "", sets=[f"{'.'.join(path)}={value}"]) is not None)

    load()
    assert False in loaded


@seeded
@given(st.integers(1, 10**7))
def test_a_converted_time_limit_keeps_its_length(seconds):
    assert parse_seconds(quantities.time_limit(f"{seconds}s")) == seconds
