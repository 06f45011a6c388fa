# Many rounds of signals, kills, cancellations, restarts and crashes on the practice cluster. SEEDS=7 repeats one.

SEEDS ?= 0-59

.PHONY: test-chaos
test-chaos: $(HARNESS) test-packages
	CHAOS_SEEDS=$(SEEDS) $(PYTEST) tests/faults/test_chaos.py --long $(ARGS)
