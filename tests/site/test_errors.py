"""What is refused, and how it is told."""

import pytest

from seatrial.site.loader import load_site
from seatrial.site.model import SiteError
from seatrial.site.parsing import file_text, yaml_tree


def test_all_problems_come_at_once_with_line_key_and_suggestion(sites):
    assert sites.errors("""
        schedular: slurm
        partition: gpu
        stacks:
          tf:
            packages: tensorflow
            node_types: [cpu]
            venv: $SEATRIAL_TEST_UNSET/tf
            env: {A: x,y}
        checks:
          mnist:
            min_acuracy: 0.9
            min_accuracy: 95
            min-accuracy: 0.9
    """) == [
        "mine.yaml:1: schedular: unknown key; did you mean scheduler?",
        "mine.yaml:2: partition: unknown key; it belongs under sbatch",
        "mine.yaml:6: stacks.tf.node_types: node_types has no 'cpu'; choose from default",
        "mine.yaml:7: stacks.tf.venv: the variable SEATRIAL_TEST_UNSET is not set; export it, or give a default as in "
        "${SEATRIAL_TEST_UNSET:-value}",
        "mine.yaml:8: stacks.tf.env.y: has no value; give it one, or null to remove it",
        "mine.yaml:11: checks.mnist.min_acuracy: unknown key; did you mean min_accuracy?",
        "mine.yaml:12: checks.mnist.min_accuracy: expected a fraction from 0 to 1, such as 0.95 or 95%, found '95'; "
        "did you mean 95%?",
        "mine.yaml:13: checks.mnist.min-accuracy: is repeated, after line 12; keep one of them",
    ]


@pytest.mark.parametrize("value", [".nan", "nan", ".inf", "inf", "1e999", "-1", "0,9", "''", "high", "true", "[1]"])
@pytest.mark.parametrize(
    "key", ["mnist.min_accuracy", "allreduce.min_bandwidth", "throughput.min_per_device", "throughput.min_efficiency"]
)
def test_a_threshold_must_be_a_number_in_range(sites, key, value):
    check, setting = key.split(".")
    error = sites.error(f"checks:\n  {check}:\n    {setting}: {value}")
    assert error.startswith(f"mine.yaml:3: checks.{key}: expected ")


@pytest.mark.parametrize(
    ("content", "told"),
    [
        ("checks: {allreduce: {min_bandwidth: 10}}", "give it a unit"),
        ("node_types: {a: {gpus: {count: 1, memory: 16}}}", "give it a unit"),
        ("node_types: {a: {gpus: {model: V100}}}", "node_types.a.gpus: needs the key `count`"),
        ("node_types: {a: {gpus: {count: 1, request: gress}}}", "did you mean gres?"),
        ("node_types: {a: {gpus: {count: 1, type: 'v100:4,x'}}}", "expected a gres type"),
        ("node_types: {a: {modules: arch/*}}", "can only stand in a stack's modules"),
        ("checks: {mnist: {epochs: 0}}", "a whole number from 1"),
        ("checks: {mnist: {epochs: 1.5}}", "a whole number from 1"),
        ("checks: {throughput: {nodes: [2, 2]}}", "each once"),
        ("checks: {throughput: {nodes: []}}", "one or more node counts"),
        ("checks: {imdb: true}", "checks.imdb: needs `data`"),
        ("checks: {mnist: {variants: {a: {variants: {}}}}}", "variants.a.variants: unknown key"),
        ("checks:\n  mnist:", "has no value; give it one, {} for the defaults"),
        ("limits: {stall: 0}", "a time above 0"),
        ("limits: {stall: 5 parsecs}", "a time above 0"),
        ("pass_env: [A=b]", "a variable's name has only"),
        ("workdir: /a\\b", "backslash"),
        ('workdir: "/a\\tb"', "control character"),
        ('workdir: "/a\\nb"', "line break"),
        ("workdir: ~nobody-of-this-name/x", "no such user"),
        ("workdir: ${A:?}", "a variable is written"),
        ("signatures: [{cause: netwerk, pattern: x}]", "did you mean network?"),
        ("signatures: [{cause: network, pattern: '.*'}]", "matches every line"),
        ("signatures: [{cause: network}]", "needs the key `pattern`"),
        ("stacks: {a: {packages: x, env: {MY-VAR: 1}}}", "a variable's name has only"),
        ("stacks: {a: {packages: x, unset: ['$(id)']}}", "a variable's name has only"),
        ('stacks: {a: {packages: x, env: {A: "\\0"}}}', "control character"),
        ("stacks: {a: {packages: {x: latest}}}", "expected any, a version"),
        ("stacks: {a: {packages: {x: ','}}}", "expected any, a version"),
        ("stacks: {a: {packages: {torch: 2, PyTorch: 2}}}", "is repeated"),
        ("stacks: {a: {packages: x, module_versions: {y: '(.*)'}}}", "not among the stack's packages"),
        ("stacks: {a: {packages: x, launcher: sran}}", "did you mean srun?"),
        ("stacks: {a: {packages: x, launcher: srun 'a}}", "no closing quotation"),
        ("stacks: {a: {packages: x, venv: /a, conda: b}}", "a venv or a conda environment"),
        ("stacks: {a: {modules: [--force]}}", "expected a module's name"),
        ("stacks: {a: {packages: x, node_types: []}}", "would run nowhere"),
        ("stacks:\n  a:\n    packages: x\n    setup:\n      - echo a: b", "put it in quotes"),
        ("scripts: {a: {run: '# later'}}", "would run nothing"),
        ("scripts: {a: true}", "needs the key `run`"),
        ("scripts:\n  a:\n    run: ! grep error log", "put a value that starts with ! in quotes"),
        ("scripts: {a: {run: x, stacks: tf}}", "stacks has no 'tf'"),
        ("scripts: {a: {run: x, metrics: {m: {pattern: '('}}}}", "unterminated subpattern"),
        ("scripts: {a: {run: x, metrics: {m: {pattern: 'speed'}}}}", "put the value in parentheses"),
        ("scripts: {a: {run: x, metrics: {m: {pattern: (x), min: 2, max: 1}}}}", "nothing could pass"),
        ("scripts: {a: {run: x, metrics: {m: {pattern: (x), max: .nan}}}}", "expected a number"),
        ("stacks: {}", "a site needs `stacks` or `scripts`"),
    ],
)
def test_refused(sites, content, told):
    error = sites.error(content)
    assert error.startswith("mine.yaml:")
    assert told in error


@pytest.mark.parametrize(
    ("content", "told"),
    [
        (b"", "mine.yaml:1: is empty"),
        (b"# nothing\n", "mine.yaml:1: is empty"),
        (b"- a\n", "is not `key: value` lines"),
        (b"a: 1\n---\nb: 2\n", "mine.yaml:3: a second document"),
        (b"stacks:\n  a:\n\tpython: x\n", "mine.yaml:3: python: not valid YAML"),
        (b"stacks:\n  a:\n\tpython: x\n", "indent with spaces, not tabs"),
        (b'a: 1\npattern: "(\\d+)"\n', "put text with backslashes in single quotes"),
        (b"a: 1\nb: 'open\nc: 2\n", "mine.yaml:2: b: not valid YAML"),
        (b"a: [${X}]\n", "put a value with ${...} in quotes"),
        (b"a: *nothing\n", "names no anchor"),
        (b"a: &a [*a]\n", "names no anchor"),
        (b"a: !!python/object/apply:os.system [id]\n", "as a tag"),
        (b"a: 1\n\x7fELF\0\0\x01", "mine.yaml:2: holds the control character U+007F"),
        (b"\xff\xfea", "save it as UTF-8"),
    ],
)
def test_not_a_site_file(sites, content, told):
    assert told in sites.error(content)


def test_size_limit(sites):
    assert "larger than the limit of 4 MiB" in sites.error(b"#" * (file_text.MAX_BYTES + 1))


@pytest.mark.parametrize("opening", [b"[", b"{a: ", b"- "])
def test_nesting_limit(sites, opening):
    assert f"limit of {yaml_tree.MAX_DEPTH} levels" in sites.error(b"a:\n " + opening * 100_000)


def test_nesting_through_aliases_counts(sites):
    chain = "".join(f"x-{n}: &a{n} {{<<: *a{n - 1}}}\n" for n in range(1, 3000))
    assert f"limit of {yaml_tree.MAX_DEPTH} levels" in sites.error(f"x-0: &a0 {{}}\n{chain}<<: *a2999")


@pytest.mark.parametrize(("seed", "levels"), [("x", 12), ("x" * 10**6, 2)], ids=["values", "characters"])
def test_alias_expansion_limit(sites, seed, levels):
    bomb = "".join(f"x-{n}: &a{n} [{f'*a{n - 1}, ' * 9}]\n" for n in range(1, levels + 1))
    assert "with aliases expanded" in sites.error(f"x-0: &a0 {seed}\n{bomb}")


def test_a_flood_of_problems_is_cut_short(sites):
    errors = sites.errors("".join(f"key{n}: 1\n" for n in range(5000)))
    assert (len(errors), errors[-1]) == (101, "Stopped after 100 problems.")


def test_a_message_holds_no_secret(sites, monkeypatch):
    monkeypatch.setenv("API_TOKEN", "hunter2")
    monkeypatch.setenv("JOBS", "many")
    secret, plain = sites.errors("limits:\n  retries: $API_TOKEN\n  jobs: $JOBS")
    assert "hunter2" not in secret
    assert "found '$JOBS', which is 'many'" in plain


@pytest.mark.parametrize(
    ("name", "told"), [("locl", "did you mean local?"), ("mine", "did you mean mine.yaml?"), (".", "no site")]
)
def test_unknown_site(sites, name, told):
    sites.write("")
    with pytest.raises(SiteError) as caught:
        load_site(name)
    assert told in str(caught.value)


def test_a_variable_meant_for_the_notify_command_is_not_to_be_exported(sites):
    [error] = sites.errors("notify: [sh, -c, 'echo $SEATRIAL_VERDICT']\nscripts: {a: {run: x}}\n")
    assert error.endswith("write $$SEATRIAL_VERDICT for its shell")
