# The figures in docs/sweep-rules.md and docs/performance.md.

.PHONY: bench-sweep
bench-sweep: $(HARNESS) test-packages
	.venv/bin/python -m benchmarks.sweep $(ARGS)
