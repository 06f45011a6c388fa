"""`seatrial init --from` follows a job script's indirect ways, or else says what it left out."""

import re

import pytest

HEAD = "#SBATCH -N2 --ntasks-per-node=1 --gres=gpu:4\n"


def marked(drafted):
    """The TODOs, without those that every script with GPUs gets."""
    lines = drafted.output.partition("Marked TODO:")[2].splitlines()
    return "\n".join(line for line in lines if line.startswith("  ") and not re.search("--probe|workdir:", line))


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        ('C="torchrun --nnodes 2 a.py"\nsrun bash -c "$C"', {"launcher": ("srun", "torchrun")}),
        ("export C=\"torchrun --node_rank $(id -u) a.py\"\nsrun sh -c '$C'", {"launcher": ("srun", "torchrun")}),
        ("srun bash -lc 'ml a && export B=1; /p/python a.py'", {"modules": ("a",), "env": {"B": "1"}}),
        ("srun -n2 bash -c 'mkdir /s; tar xf d.tar'\nexport B=1\nsrun python a.py", {"env": {"B": "1"}}),
        ("cd /p\nsrun uv run --frozen python a.py", {"venv": "/p/.venv", "python": "python"}),
        ("export UV_PROJECT_ENVIRONMENT=/e\nsrun uv run a.py", {"venv": "/e"}),
        ("srun conda run --no-capture-output -n e python a.py", {"conda": "e"}),
        ("ml a || { echo no; exit 1; }\nsrun python a.py", {"modules": ("a",)}),
        ("command -v a; builtin source /v/bin/activate\nsrun python a.py", {"venv": "/v"}),
        ("source /o/miniconda3/bin/activate\nsrun python a.py", {"venv": None}),
        ("source /o/miniconda3/envs/v/bin/activate\nsrun python a.py", {"venv": "/o/miniconda3/envs/v"}),
        (
            "#SBATCH -D /p\nexport B=$(pwd)/x\n. v/bin/activate\nsrun python a.py",
            {"venv": "/p/v", "env": {"B": "/p/x"}},
        ),
        ("mkdir -p /data/out\nexport O=/data/out\nsrun --cpu-bind=cores python a.py", {"env": {"O": "/data/out"}}),
        ("export B=$(awk '{print $1}' /f)\nsrun -n $SLURM_NTASKS python a.py", {"launcher": ("srun",)}),
        ("\x1b[1mml a\x1b[0m\nsrun python a.py", {"modules": ("a",)}),
    ],
)
def test_what_is_understood_needs_no_todo(draft_from, lines, expected):
    drafted = draft_from(HEAD + lines)
    assert {key: getattr(drafted.target.stack, key) for key in expected} == expected
    assert marked(drafted) == ""


@pytest.mark.parametrize(
    ("lines", "told", "absent"),
    [
        ("read -r IP < f\nA=$IP:1\nexport B=$A\nexport C=$B\nsrun python a.py", "value of $B", "${IP}"),
        ("source $1/bin/activate\nsrun python a.py", "value of $1", "bin/activate"),
        ("D=$(dirname $0)\nexport B=$D/lib\nsrun python a.py", "value of $0", "dirname"),
        ("if probe; then B=1; fi\nexport C=$B\nsrun python a.py", "value of $B", "${B}"),
        ("srun bash -c 'RANK=$SLURM_PROCID python a.py'", "value of $SLURM_PROCID", "SLURM_PROCID"),
        ("srun --cpu-bind=v,mask_cpu=0xf,0xf0 python a.py", "other numbers of ranks", "mask_cpu"),
        ("srun --gpu-bind=map_gpu:3,2 python a.py", "other numbers of ranks", "map_gpu"),
        ("mpirun --rankfile r python a.py", "other numbers of ranks", "rankfile"),
        ("srun -w n7 python a.py", "other numbers of ranks", "n7"),
        ("srun -n $((SLURM_NNODES * 8)) python a.py", "is not a number", "SLURM_NNODES"),
        ("srun numactl -l python a.py", "through `numactl -l`", "numactl"),
        ("srun uv run --project /x python a.py", "through `uv run --project /x`", ".venv"),
        ("srun apptainer exec /i.sif bash -c '. /v/bin/activate; python a.py'", "inside the container", "/v"),
        ("srun apptainer exec /i.sif bash -c 'set -e; ./go'", "starts bash -c", "./go"),
        ("python -m pip install x\nsrun python a.py", "Line 2 runs python", "pip"),
        ("if [ -d e ]; then workon e; fi\nsrun python a.py", "runs workon", "workon"),
        ("srun python a.py\nml late\nsrun python b.py", "starts 2 programs (line 2, 4)", "late"),
        ("export TMPDIR=/tmp/$SLURM_JOB_ID\nmkdir $TMPDIR\nsrun python a.py", "Line 3 prepares /tmp/", "mkdir"),
        ("srun bash -c '. /ranks.sh; python a.py'", "each rank runs", "bash"),
        ("export PYTHONPATH=src:/x\nsrun python a.py", "PYTHONPATH has a relative path", "job.sh"),
        ("conda activate e\nsrun $CONDA_PREFIX/bin/python a.py", "only the job knows", "CONDA_PREFIX"),
        ("#SBATCH -t 2\nsrun python a.py", "more time than 2", "job.sh"),
        ("#SBATCH -A project_xxxxxx\nsrun python a.py", "placeholder", "project_"),
    ],
)
def test_what_is_not_gets_one(draft_from, lines, told, absent):
    drafted = draft_from(HEAD + lines)
    assert told in marked(drafted)
    assert absent not in f"{drafted.target.stack!r} {drafted.target.sbatch}"


def test_an_unknown_launcher_gives_way_to_srun_and_the_python_stays(draft_from):
    drafted = draft_from(HEAD + "time ibrun -n 2 /p/bin/python3.11 a.py")
    assert (drafted.target.stack.launcher, drafted.target.stack.python) == (None, "/p/bin/python3.11")
    assert "through `ibrun -n 2`" in marked(drafted)


def test_an_optional_server_is_not_the_program(draft_from):
    server = 'if [ "$S" ]; then\n srun -N1 -w $LAST serve &\nfi\n'
    target = draft_from(f'{HEAD}{server}export B=1\nsrun bash -c "accelerate launch a.py"').target
    assert (target.stack.launcher, target.stack.env) == (("srun",), {"B": "1"})
    assert (target.checks.allreduce.nodes, target.checks.allreduce.ranks_per_node) == (2, None)


def test_shifter_stays_in_the_launcher(draft_from):
    drafted = draft_from(HEAD + "#SBATCH --image=a/jax:1\nsrun -u shifter -V /a:/b bash -c '$PROFILER python a.py'")
    stack = drafted.target.stack
    assert (stack.launcher, stack.packages) == (("srun", "shifter", "-V", "/a:/b"), {"jax": "any"})


def test_gpus_of_a_step_count_for_each_of_its_ranks(draft_from):
    assert draft_from("#SBATCH -N2\nsrun -n16 --gpus-per-task=1 python a.py").target.node_type.gpus.count == 8


@pytest.mark.parametrize(("typed", "kept"), [("3-00:00:00", "30:00"), ("UNLIMITED", "30:00"), ("25", "25")])
def test_the_checks_do_not_ask_for_the_days_of_a_training(draft_from, typed, kept):
    drafted = draft_from(f"#SBATCH -t {typed}\nsrun python a.py")
    assert (drafted.target.sbatch["time"], f"--time={typed}" in drafted.output) == (kept, typed != kept)


@pytest.mark.parametrize(
    ("lines", "vendor", "packages", "told"),
    [
        ("export MIOPEN_DISABLE_CACHE=1\nsrun python a.py --ddp", "amd", ["torch"], "suggests AMD"),
        ("srun python keras_net.py", "nvidia", ["tensorflow"], "taken to be NVIDIA"),
        ("srun python a.py", "nvidia", ["torch"], "torch is a guess"),
        ("horovodrun python a.py", "nvidia", ["tensorflow", "horovod"], "tensorflow is a guess"),
    ],
)
def test_no_vendor_or_framework_is_guessed_silently(draft_from, lines, vendor, packages, told):
    drafted = draft_from(HEAD + lines)
    assert (drafted.target.node_type.gpus.vendor, list(drafted.target.stack.packages)) == (vendor, packages)
    assert told in drafted.output and ".packages: " in drafted.output


def test_a_command_that_runs_itself_is_given_up(draft_from):
    assert "was not read" in marked(draft_from('export A=\'bash -c "$A"\'\nsrun bash -c "$A"'))
