"""Site files as people type and save them."""

import codecs

import pytest
import yaml

from seatrial.site.parsing import yaml_tree

CLEAN = """\
description: Zürich, côté nord
sbatch:
  account: 0123
  time: 10:00
stacks:
  tf:
    modules: [cuda/12, tensorflow/2.10]
    packages:
      tensorflow: "2.10"
    setup:
      - ulimit -l unlimited
"""

SAVED = {
    "bom": codecs.BOM_UTF8 + CLEAN.encode(),
    "crlf": CLEAN.replace("\n", "\r\n").encode(),
    "cr": CLEAN.replace("\n", "\r").encode(),
    "utf-16": CLEAN.replace("\n", "\r\n").encode("utf-16"),
    "utf-16-be": codecs.BOM_UTF16_BE + CLEAN.encode("utf-16-be"),
    "utf-16 without a mark": CLEAN.encode("utf-16-le"),
    "utf-32": CLEAN.encode("utf-32"),
    "latin-1": CLEAN.encode("latin-1"),
    "mixed encodings": CLEAN.encode().replace("ü".encode(), b"\xfc"),
    "dos end mark": CLEAN.encode() + b"\x1a",
    "tabs": CLEAN.replace("  ", "\t").encode(),
    "trailing tabs": CLEAN.replace("\n", "\t\n\t\n").encode(),
    "non-breaking spaces": CLEAN.replace("  ", "\xa0\xa0").replace(": ", ":\xa0").encode(),
    "non-breaking spaces everywhere": CLEAN.replace(" ", "\xa0").encode(),
    "code fence": f"```yaml\n{CLEAN}```\n".encode(),
    "curly quotes": CLEAN.replace('"2.10"', "\u201c2.10\u201d").encode("cp1252"),
    "unquoted version": CLEAN.replace('"', "").encode(),
    "document marks": f"---\n{CLEAN}...\n---\n".encode(),
    "no last newline": CLEAN.rstrip().encode(),
    "capitals": CLEAN.replace("stacks", "Stacks").replace("tensorflow:", "TensorFlow:").encode(),
    "strings for lists": CLEAN.replace("[", "").replace("]", "").replace("\n      - ", " ").encode(),
}


@pytest.mark.parametrize("loader", [yaml_tree._LOADER, yaml.BaseLoader], ids=["usual", "without libyaml"])
@pytest.mark.parametrize("form", SAVED)
def test_reads_like_the_clean_file(sites, form, loader, monkeypatch):
    monkeypatch.setattr(yaml_tree, "_LOADER", loader)
    site = sites.load(SAVED[form])
    (target,) = site.targets
    assert site.description == "Zürich, côté nord"
    assert target.sbatch == {"account": "0123", "time": "10:00"}
    assert target.stack.packages == {"tensorflow": "2.10"}
    assert target.stack.modules == ("cuda/12", "tensorflow/2.10")
    assert target.stack.setup == ("ulimit -l unlimited",)


@pytest.mark.parametrize(
    ("key", "typed", "meant"),
    [
        ("min_bandwidth", "10 GB/s", 10e9),
        ("min-bandwidth", "10GB/s", 10e9),
        ("min_bandwidth", "1.5 GiB/s", 1.5 * 2**30),
        ("min_bandwidth", "100 Gb/s", 12.5e9),
        ("min_bandwidth", "100 Gbit/s", 12.5e9),
        ("min_bandwidth", "100gbps", 12.5e9),
        ("min_bandwidth", "10 GBps", 10e9),
        ("min_bandwidth", "1e9", 1e9),
        ("size", "16GB", 16 * 10**9),
        ("size", "16 GiB", 16 * 2**30),
        ("size", "64M", 64 * 2**20),
        ("size", "4096", 4096),
        ("rounds", "010", 10),
        ("rounds", "1_000", 1000),
    ],
)
def test_quantities(sites, key, typed, meant):
    settings = sites.target(f"checks:\n  allreduce:\n    {key}: {typed}").checks.allreduce
    assert getattr(settings, key.replace("-", "_")) == meant


@pytest.mark.parametrize("typed", ["0.95", ".95", "95%", "95 %", "'0.95'", "9.5e-1"])
def test_fractions(sites, typed):
    assert sites.target(f"checks:\n  mnist:\n    min_accuracy: {typed}").checks.mnist.min_accuracy == 0.95


@pytest.mark.parametrize(
    "typed", ["5400", "5400s", "90m", "90 min", "1.5h", "1h30m", "1 hour 30 minutes", "1:30:00", "90:00"]
)
def test_durations(sites, typed):
    assert sites.load(f"limits:\n  queue-wait: {typed}").limits.queue_wait == 5400


@pytest.mark.parametrize(
    ("typed", "meant"), [("yes", True), ("True", True), ("ON", True), ("No", False), ("off", False)]
)
def test_switches(sites, typed, meant):
    target = sites.target(f"sbatch:\n  exclusive: {typed}\nchecks:\n  mnist: {typed}")
    assert target.checks.mnist.enabled is meant
    assert target.sbatch == ({"exclusive": True} if meant else {})


def test_names_of_variables_and_stacks_keep_their_spelling(sites):
    target = sites.target("stacks:\n  My-tf_2.10:\n    packages: pytorch\n    env:\n      http_Proxy: no\n      N: 010")
    assert target.stack.name == "My-tf_2.10"
    assert target.stack.env == {"http_Proxy": "no", "N": "010"}
    assert target.stack.packages == {"torch": "any"}


def test_anchors_and_merge_keys(sites):
    old, new = sites.load("""
        x-common: &common
          packages: {tensorflow: 2.4}
          node-types: default
          python: python3.8
        stacks:
          old: *common
          new:
            python: python3.11
            node_types: default
            <<: [*common, {python: never, purge: force}]
    """).targets
    assert (old.stack.python, old.stack.purge) == ("python3.8", False)
    assert (new.stack.python, new.stack.purge, new.stack.packages) == ("python3.11", "force", {"tensorflow": "2.4"})


def test_short_forms(sites):
    target = sites.target("""
        node_types:
          gpu: {gpus: 4}
        stacks:
          tf:
            container:
              image: docker://x/y:1
              options: [--cleanenv, --env A=b c]
            launcher: mpirun -x "A B"
        scripts:
          hello: echo hello
    """)
    assert target.node_type.gpus.count == 4
    assert target.stack.container.image == "docker://x/y:1"
    assert target.stack.container.options == ("--cleanenv", "--env", "A=b c")
    assert target.stack.launcher == ("mpirun", "-x", "A B")
    assert target.scripts["hello"].run == "echo hello"


def test_only_quotes_keep_a_non_breaking_space(sites):
    content = "stacks:\n  tf:\n    packages: torch\n    launcher: srun\xa0-u\n    env: {A: x\xa0y, B: 'x\xa0y'}"
    stack = sites.target(content).stack
    assert (stack.launcher, stack.env) == (("srun", "-u"), {"A": "x y", "B": "x\xa0y"})


def test_a_code_fence_moves_no_line(sites):
    told = sites.error("```yaml\nscheduler: pbs\nscripts: {s: x}\n```\n")
    assert told == "mine.yaml:2: scheduler: expected one of slurm, local, found 'pbs'"
