"""`seatrial init --from` on scripts as people write them."""

import re
import shlex
import subprocess
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from seatrial.jobs.job import Job
from seatrial.jobs.run_folder import RunFolder
from seatrial.jobs.script import JobRenderer
from seatrial.site.model import SiteError

PROPERTY = settings(derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck))
RUN = "\nsrun python torch_job.py\n"


@pytest.mark.parametrize(
    "lines",
    [
        "#SBATCH --partition=big\n#SBATCH --time=5\n#SBATCH --exclusive",
        "#SBATCH --partition big --time 5 --exclusive",
        "#SBATCH -p big\n\n# a comment\n#SBATCH -t 5   # another\n#SBATCH --exclusive",
        "#SBATCH -pbig -t5 --exclusive#no gap",
        "#SBATCH\t--part='big'\n#SBATCH--time=\"5\"\n#SBATCH --exclusive",
        "#SBATCH -p small -t5\n#SBATCH -p big\n##SBATCH -p off\n# SBATCH -p off\n#SBATCH --exclusive",
        "#SBATCH \u2013partition=big\xa0\u2013-time=5 --exclusive",
        "#SBATCH -Hp big -t5 --exclusive\n  #SBATCH -p indented\nset -e\n#SBATCH -p late",
    ],
)
def test_every_spelling_of_a_directive(draft_from, lines):
    assert draft_from(f"#!/bin/bash\n{lines}{RUN}").target.sbatch == {
        "partition": "big",
        "time": "5",
        "exclusive": True,
    }


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "latin-1"])
def test_a_script_saved_on_windows(draft_from, encoding):
    drafted = draft_from(f"#!/bin/bash\n#SBATCH -A é\nml a \\\n b{RUN}".replace("\n", "\r\n").encode(encoding))
    assert (drafted.target.sbatch, drafted.target.stack.modules) == ({"account": "é"}, ("a", "b"))


@pytest.mark.parametrize(
    ("options", "launch", "nodes", "ranks", "cpus", "gpus"),
    [
        ("-N2 -n8 -c3 --gpus=a100:8", "srun", 2, 4, 12, (4, "a100", "gpus-per-node")),
        ("-n8 --ntasks-per-node=4 --gpus-per-task=1", "srun", 2, 4, None, (4, None, "gpus-per-node")),
        ("-N2-4 --gres=tmp:9G,gpu:mi250:8 --ntasks-per-gpu=1", "srun", 2, 8, None, (8, "mi250", "gres")),
        ("-N2 --gres=gpu", "srun -n $SLURM_NTASKS", 2, 1, None, (1, None, "gres")),
        ("-N4 -c8 --gres=gpu:2", "srun -N2 -n4 -c4", 2, 2, 8, (2, None, "gres")),
        ("-N2 -c8 -G4", "mpirun -np 4", 2, 2, 8, (2, None, "gpus-per-node")),
        ("-N2 -C gpu", "srun", 2, 1, None, (1, None, "none")),
        ("-N3 -C nogpu --gres=gpu:0", "srun", 3, 1, None, None),
    ],
)
def test_ranks_cpus_and_gpus(draft_from, options, launch, nodes, ranks, cpus, gpus):
    target = draft_from(f"#SBATCH {options}\n{launch} python torch_job.py").target
    found, allreduce = target.node_type.gpus, target.checks.allreduce
    assert (found and (found.count, found.type, found.request)) == gpus
    assert (allreduce.nodes, allreduce.ranks_per_node or (found.count if found else 1)) == (nodes, ranks)
    training, compiling = target.checks.training, target.checks.compile
    assert (training.enabled, training.nodes, training.ranks_per_node) == (True, nodes, allreduce.ranks_per_node)
    assert (compiling.enabled, compiling.nodes, compiling.ranks_per_node) == (True, 1, allreduce.ranks_per_node)
    assert target.node_type.cpus == cpus
    assert target.sbatch.get("gres") == ("tmp:9G" if "tmp" in options else None)
    assert not found or found.vendor == ("amd" if "mi250" in options else "nvidia")


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        ("module purge && module add a b 2>/dev/null; ml c || exit 1", {"purge": True, "modules": ("a", "b", "c")}),
        ("ml old\nmodule --force purge\nmodule list\nml load a", {"purge": "force", "modules": ("a",)}),
        ('M="a b"\nV=1\nmodule use /m\nmodule load $M c/${V}', {"module_paths": ("/m",), "modules": ("a", "b", "c/1")}),
        (
            "ml a\nmodule swap a b\nml c -d\nml e",
            {"modules": ("a",), "setup": ("module swap a b", "ml c -d", "module load e")},
        ),
        ("A=/x/y\nB=$A/$A/z\n. $B/bin/activate", {"venv": "/x/y//x/y/z"}),
        ("cd /apps\nsource tf/bin/activate", {"venv": "/apps/tf"}),
        ("source /v/bin/activate\nml a", {"venv": "/v", "modules": (), "setup": ("module load a",)}),
        ("source $SLURM_TMPDIR/v/bin/activate", {"venv": None, "setup": ('source "${SLURM_TMPDIR}"/v/bin/activate',)}),
        ('eval "$(conda shell.bash hook)"\nconda activate tf', {"conda": "tf", "setup": ()}),
        ("source /etc/profile.d/modules.sh\nsource activate /envs/tf", {"conda": "/envs/tf", "setup": ()}),
        (". /c/conda.sh\nconda activate tf", {"conda": None, "setup": ("source /c/conda.sh", "conda activate tf")}),
        ("unset PYTHONPATH\nml a", {"unset": ("PYTHONPATH",), "setup": ("module load a",)}),
        ("cat <<EOF\nmodule load no\nEOF\nf()\n{\n ml no\n}\nml yes", {"modules": ("yes",), "setup": ()}),
        ("ml no | cat\nA=(x\nml no)\necho 'x\nml no'\nml yes # ml no", {"modules": ("yes",), "setup": ()}),
    ],
)
def test_environment_lines(draft_from, lines, expected):
    stack = draft_from(lines + RUN).target.stack
    assert {key: getattr(stack, key) for key in expected} == expected


@pytest.mark.parametrize(
    ("line", "launcher", "python"),
    [
        (
            "time srun -ul --mpi pmix -K -c 2 --cpu-bind=cores python3 -u a.py &> log",
            "srun --mpi=pmix --cpu-bind=cores",
            "python3",
        ),
        (
            "srun hostname\npython -c 'import torch'\nsrun --exact /p/python a.py | tee x\nsrun python b.py",
            "srun --exact",
            "/p/python",
        ),
        (
            "mpirun -np 2 -H a,b --bind-to none -x A -mca pml ob1 python a.py",
            "mpirun --bind-to none -x A -mca pml ob1",
            "python",
        ),
        ("horovodrun -np 2 --gloo python a.py", "horovodrun --gloo", "python"),
        (
            'O="--uenv=pt/v2 \\\n --view=default"\nfor n in 1 2; do srun $O python a.py $n; done',
            "srun --uenv=pt/v2 --view=default",
            "python",
        ),
        ("cd /e\nsrun --environment ./a.toml torchrun a.py", "srun --environment=/e/a.toml torchrun", "python3"),
        ("/v/bin/torchrun --standalone --nproc_per_node=4 a.py", "/v/bin/torchrun", "python3"),
        ("srun accelerate launch a.py", "srun", "python3"),
        (
            "srun --container-image=nvcr.io#a/b:1 --container-writable python a.py",
            "srun --container-image=nvcr.io#a/b:1 --container-writable",
            "python",
        ),
        ("python3.9 a.py", "none", "python3.9"),
    ],
)
def test_launch_lines(draft_from, line, launcher, python):
    stack = draft_from(line).target.stack
    assert (stack.launcher, stack.python) == (tuple(launcher.split()), python)


def test_a_container_line(draft_from):
    target = draft_from("""
        #SBATCH --gpus-per-node=8
        export LD_LIBRARY_PATH=/host
        srun apptainer -q exec --rocm -e -B/a,/b:/c --bind "/d e" --env A=1 --pwd=/w docker://rocm/pytorch python x.py
    """).target
    container = target.stack.container
    assert (container.runtime, container.command, container.image) == ("apptainer", "exec", "docker://rocm/pytorch")
    assert (container.binds, container.options) == (("/a", "/b:/c", "/d e"), ("-e", "--env=A=1", "--pwd=/w"))
    assert (target.node_type.gpus.vendor, target.stack.packages) == ("amd", {"torch": "any"})
    assert (target.stack.env, target.stack.setup) == ({}, ("export LD_LIBRARY_PATH=/host",))


def environments(drafted, script, folder):
    """The variables V* that the script gives its program, and those that the rendered job script has at its launch."""
    show = "env -0 | grep -z ^V | sort -z > seen"
    site = drafted.site
    job = JobRenderer(site, RunFolder(folder)).render(Job(run="true"), site.targets[0], "k", "k").files["job.sh"]
    first = re.search("seatrial_note stage (environment|setup)", job).start()
    lines = job[first : job.index("[[ -z $seatrial_signal")]
    ours = f"seatrial_note() {{ :; }}\nseatrial_fail() {{ exit 1; }}\n{lines}{show}"
    seen = []
    for text in (ours, f"srun() {{ {show}; }}\n{script}"):
        variables = {"HOME": "/home/me", "V0": "before", "LANG": "C.UTF-8"}
        subprocess.run(["/bin/bash", "-c", text], cwd=folder, env=variables, check=True)
        seen.append((folder / "seen").read_bytes())
    return seen


@pytest.mark.parametrize(
    "lines",
    [
        "export V1=a:$V0\nexport V0=b:$V0\nexport V0=c:$V0 V2=x\nexport V3=$V0",
        "export V1=1\nunset V1 V0\nexport V2=${V1:-none} V0=again",
        "V1=local\nexport V2=$V1/x V3='$V1' V4=\"\\$V1 'q'\" V5=~/a V6='~/b'\nexport V1\nV1=later",
        "N=3\nH=$(echo a b | cut -c1)\nexport V1=$H V2=$((N + 1)) V3=`echo $N` V4=${V0%ore}\nexport V5=$V1",
        "K=b\ncase $K in\n a|b) export V1=1;;\n*) export V1=2;;\nesac\n[[ -n $V1 && x ]] && export V2=y\nexport V1+=z",
        'if [ "$V0" ]; then\n  T=yes\nelse T=no; fi\nexport V1=$T\ndeclare -x V2="two\nlines"\nexport V3=',
    ],
)
def test_bash_gives_both_the_same_variables(draft_from, tmp_path, lines):
    ours, theirs = environments(draft_from(lines + RUN), lines + RUN, tmp_path)
    assert ours == theirs != b"V0=before\0"


TEXT = st.lists(st.sampled_from([*"ab $(){}`'\"\\#:%~*,-[]|&;\n\t", "é", "null", "$V0", "\u2028"]), max_size=8).map(
    "".join
)


@settings(PROPERTY, max_examples=30)
@given(text=TEXT)
def test_text_stays_text(draft_from, tmp_path, text):
    comment = "x" + "".join(letter for letter in text if letter.isprintable()) + "x"
    quoted = comment.replace("\\", "\\\\").replace('"', '\\"')
    script = f'#SBATCH --comment="{quoted}"\nexport V1={shlex.quote(text)}\n: {shlex.quote(text)}{RUN}'
    drafted = draft_from(script)
    ours, theirs = environments(drafted, script, tmp_path)
    assert ours == theirs
    assert drafted.target.sbatch == {"comment": comment}


WORDS = """
    #SBATCH -N -n 2 --gres=gpu --time= --export= srun mpirun python apptainer exec -B -x -mca module ml load use purge
    export unset source conda activate /bin/activate cd A A=1 $A if then fi do for done case esac { } [[ ]] function
    && || $( ${ << ''
"""
PIECES = [*WORDS.split(), *"\n\n\n;|&()<>'\"`\\$="]


@settings(PROPERTY, max_examples=80)
@given(pieces=st.lists(st.sampled_from(PIECES), max_size=14))
def test_any_script_gives_a_file_or_a_reason(draft_from, pieces):
    try:
        drafted = draft_from(" ".join(pieces))
    except SiteError as error:
        assert str(error).startswith("job.sh")
    else:
        assert "not valid YAML" not in drafted.output
        assert drafted.status == ("It is not valid yet" in drafted.output)


def test_it_runs_nothing_copies_no_secret_and_marks_what_it_could_not_tell(draft_from, tmp_path):
    drafted = draft_from("""
        #SBATCH -A <project> --nodes=#NODES# --export=ALL,MODE=fast,LICENCE
        #SBATCH --account=<project>
        #SBATCH --export=ALL,MODE=fast,LICENCE,API_KEY=hunter2
        export WHEN=$(touch ran)
        export WANDB_API_KEY=hunter2; TOKEN=hunter2; export TOKENIZERS_PARALLELISM=false HEADER="Bearer $TOKEN"
        workon vision
        srun --nodelist=$(head -1 hosts) ./wrapper.sh
        module load late
    """)
    env = {"MODE": "fast", "TOKENIZERS_PARALLELISM": "false", "HEADER": "Bearer ${TOKEN}"}
    assert not (tmp_path / "ran").exists()
    assert "hunter2" not in drafted.text + drafted.output
    assert (drafted.site.pass_env, drafted.target.stack.env) == (("LICENCE", "API_KEY"), env)
    assert (drafted.target.sbatch, drafted.target.stack.modules) == ({}, ())
    left_out, _, marked = drafted.output.partition("Marked TODO:")
    for part in ("line 2: --account", "line 5: export WANDB", "line 6: workon", "line 7: --nodelist", "line 8: module"):
        assert part in left_out and part in drafted.text
    for part in ("`account`", "--nodes=", "runs workon", "starts ./wrapper.sh", "torch is a guess", "no GPUs"):
        assert part in marked
    assert drafted.text.count("# TODO:") == len(marked.strip().splitlines()) - 1


def test_the_command_line_fills_a_placeholder(draft_from):
    drafted = draft_from("#SBATCH -A [Account]" + RUN, "-A", "0123", "-p", "debug")
    assert drafted.target.sbatch == {"account": "0123", "partition": "debug"}
    assert "Set `account`" not in drafted.text


def test_a_variable_that_is_not_exported_is_named(draft_from):
    drafted = draft_from("srun singularity exec $NO_IMAGES/tf.sif python x.py")
    assert drafted.status == 1
    assert "TODO: Export NO_IMAGES" in drafted.text and "NO_IMAGES is not set" in drafted.output


def test_a_variable_that_doubles_is_given_up(draft_from):
    drafted = draft_from("A=xx\n" + "A=$A$A\n" * 200 + "ml a" + RUN)
    assert drafted.target.stack.modules == ("a",)


@pytest.mark.parametrize(
    ("script", "told"),
    [
        ("ml a\necho 'oops\n", "job.sh:2: the ' is never closed"),
        ("ml a\n\nif true; then\nml b\n", "job.sh:3: this block is never closed"),
        ("#!/bin/tcsh\nsetenv A 1", "is not a bash script"),
        ("Dear colleague", "is not a job script"),
        ("", "is not a job script"),
        ("#" * 2**18 + "\n", "limit of 262,144 characters"),
        ("ml a\n" * 501, "limit of 500 settings"),
        ("#SBATCH " + "-H " * 10_000, "limit of 10,000 words"),
        ('A="x x"\n' + 'A="$A $A"\n' * 9 + "ml $A\n" * 20, "10,000 words, once its variables are filled in"),
    ],
    ids=lambda value: value[:20],
)
def test_refused(draft_from, script, told):
    with pytest.raises(SiteError, match=told):
        draft_from(script)
    assert not Path("x.yaml").exists()


@pytest.mark.parametrize(
    ("arguments", "told"),
    [
        (["old", "--from", "job.sh"], "sites/old.yml exists"),
        (["job.sh", "--from", "job.sh"], "job.sh exists"),
        (["new", "--from", "missing.sh"], "missing.sh: cannot be read"),
        (["..", "--from", "job.sh"], "cannot name a site"),
        (["new"], "Slurm cannot be asked: scontrol is not on PATH"),
    ],
)
def test_bad_usage_exits_4_and_overwrites_nothing(admin, arguments, told):
    old, script = admin.write("sites/old.yml", "mine"), admin.write("job.sh", RUN)
    assert told in admin.seatrial("init", *arguments, env={"PATH": "/none"}).expect(4).stderr
    assert (list(old.parent.iterdir()), old.read_text(), script.read_text()) == ([old], "mine", RUN.lstrip())
