# Environments and tools. A folder is complete once its .ready file exists.

COMPILER_PACKAGES := g++ libopenmpi-dev openmpi-bin
TEST_PACKAGES := slurm-wlm slurmdbd munge mariadb-server lmod tcl iproute2 tini libpmix-dev nftables openssh-client chromium git
TOOLS := $(patsubst %,.tools/%/.ready,modules slurm-24.11 openssh bindfs apptainer conda actionlint easybuild)

python.local := 3.11
python.tf2.1 := 3.6
python.tf2.4 := 3.8
python.tf2.9 := 3.10
python.newest := 3.11
python.torch := 3.11
python.jax := 3.11

# The Debian suite that has each Slurm release.
suite.24.11 := trixie
suite.26.05 := forky

.PHONY: compiler-packages test-packages test-horovod test-downloads test-oldest

# Two lanes: the downloads pass while Horovod compiles.
setup: | $(UV)
	@$(MAKE) --no-print-directory compiler-packages
	@$(MAKE) --no-print-directory -j2 test-horovod test-downloads

setup-versions: $(HARNESS) $(patsubst %,.stacks/%/.ready,local tf2.1 tf2.4 tf2.9 newest)

compiler-packages:
	@tools/system-packages $(COMPILER_PACKAGES)

test-packages:
	@tools/system-packages $(TEST_PACKAGES)

test-horovod: .stacks/local/$(if $(shell mpicc --showme:version 2>/dev/null),.ready-mpi,.ready)
	@:

test-downloads: $(HARNESS) test-packages $(patsubst %,.stacks/%/.ready,newest torch jax) $(TOOLS) test-oldest
	@:

# uv has no Python this old to install, so a machine may well lack it.
test-oldest: | $(UV)
	@if tools/find-python $(UV) $(python.tf2.1) >/dev/null; then $(MAKE) --no-print-directory --silent .stacks/tf2.1/.ready; \
	  else echo 'The tests on TensorFlow 2.1 skip.'; fi

.tools/uv/bin/uv:
	@echo 'Installing uv from PyPI into .tools/uv'
	@{ $(PYTHON) -m venv .tools/uv && .tools/uv/bin/pip install --quiet uv; } || \
	  { rm -rf .tools/uv && $(PYTHON) -m pip install --quiet --target .tools/uv uv; } || \
	  { echo 'Could not install uv. It takes $(PYTHON) with venv or pip (Debian: python3-venv), or uv on PATH.' >&2; exit 1; }

$(HARNESS): locks/harness.txt pyproject.toml | $(UV)
	@echo 'Setting up the harness in .venv'
	@test -x .venv/bin/python || $(UV) venv --quiet --allow-existing .venv
	@$(UV) pip install --quiet --python .venv --compile-bytecode -r locks/harness.txt --editable .
	@touch $@

.stacks/%/.ready: locks/%.txt | $(UV)
	@tools/make-stack $(UV) $* $(python.$*)
	@touch $@

.stacks/local/.ready-mpi: locks/local.txt | $(UV)
	@tools/make-stack $(UV) local $(python.local) mpi
	@touch $(@D)/.ready $@

.tools/modules/.ready: | test-packages
	@tools/unpack-packages $(@D) environment-modules

.tools/openssh/.ready: | test-packages
	@tools/unpack-packages $(@D) openssh-server openssh-client

.tools/bindfs/.ready: | test-packages
	@tools/unpack-packages $(@D) bindfs

.tools/slurm-%/.ready: | test-packages
	@tools/unpack-slurm $(@D) $* $(suite.$*)

.tools/apptainer/.ready:
	@tools/conda-forge $(@D) 'apptainer=1.4'

.tools/actionlint/.ready:
	@tools/conda-forge $(@D) actionlint

.tools/easybuild/.ready: locks/easybuild.txt | $(HARNESS)
	@echo 'Setting up EasyBuild in $(@D)'
	@$(UV) venv --quiet --allow-existing --python .venv/bin/python $(@D)
	@$(UV) pip install --quiet --python $(@D) -r $<
	@touch $@

# conda itself, and an environment such as a user makes for the libraries that a module lacks.
.tools/conda/.ready:
	@tools/conda-forge $(@D) conda 'python=3.11'
	@tools/conda-forge $(@D)/envs/extras 'python=3.11' 'numpy=1.26' matplotlib-base || { rm -f $@; exit 1; }
