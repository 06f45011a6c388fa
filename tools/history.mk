# The figures in docs/performance.md and docs/baselines.md.

.PHONY: bench-history simulate-baselines
bench-history: $(HARNESS)
	.venv/bin/python benchmarks/history.py

simulate-baselines: $(HARNESS)
	.venv/bin/python -m tests.history.simulation
