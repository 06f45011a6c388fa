# Each target sets up what it needs. docs/development.md describes them.

PYTHON ?= python3
UV := $(or $(shell command -v uv),.tools/uv/bin/uv)
HARNESS := .venv/.ready
# Most tests wait for Slurm or for a subprocess, so there are more workers than cores.
WORKERS ?= 6
PYTEST := .venv/bin/pytest -n $(WORKERS) --dist loadgroup -ra

.PHONY: help demo test test-long quick test-versions test-centres test-releases lint lock setup setup-versions
# The last lines come from the other files in tools/: their .PHONY targets, and their first comment.
help:
	@echo 'make demo           check this machine with real TensorFlow and Horovod'
	@echo 'make test           run the tests; as root on Debian, on a practice cluster too'
	@echo 'make test-long      run the tests that are too long for `make test`'
	@echo 'make quick          run the tests that need neither TensorFlow nor Slurm'
	@echo 'make test-versions  run the workloads on five TensorFlow releases'
	@echo 'make test-centres   run the site files of the five centres, with the long runs that `make test` leaves out'
	@echo 'make test-releases  run the fault tests on this machine'\''s Slurm, on 24.11 and on 26.05'
	@echo 'make lint           run ruff, mypy and import-linter'
	@echo 'make lock           write locks/*.txt again; UPGRADE=1 for newer versions'
	@echo 'make setup          set up all that `make test` needs, and run nothing'
	@echo 'make setup-versions the same for `make test-versions`'
	@awk 'FNR == 1 { about = substr($$0, 3) } sub(/^\.PHONY: */, "") { gsub(/ +/, " | "); print "\nmake " $$0 "\n    " about }' \
	  $(filter-out tools/setup.mk,$(wildcard tools/*.mk))

demo: $(HARNESS) .stacks/local/.ready
	.venv/bin/pytest --site local $(ARGS)

test: setup
	$(PYTEST) $(ARGS)

test-long: setup
	$(PYTEST) --long -m long $(ARGS)

quick: $(HARNESS)
	$(PYTEST) -m 'not (lab or stack or slow or versions)' $(ARGS)

test-versions: setup-versions
	$(PYTEST) -m versions --all-versions $(ARGS)

test-centres: setup
	$(PYTEST) tests/centres tests/test_installed.py --long $(ARGS)

RELEASES ?= host 24.11 26.05
test-releases: setup $(patsubst %,.tools/slurm-%/.ready,$(filter-out host,$(RELEASES)))
	@status=0; for release in $(RELEASES); do \
	  echo "== Slurm: $$release"; $(PYTEST) tests/faults --slurm=$$release $(ARGS) || status=1; \
	done; exit $$status

lint: $(HARNESS)
	.venv/bin/ruff check
	.venv/bin/ruff format --check
	.venv/bin/mypy
	.venv/bin/lint-imports --no-logo

lock: | $(UV)
	tools/lock $(UV) $(if $(UPGRADE),--upgrade)

include tools/*.mk
