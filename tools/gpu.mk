# Seatrial on this machine's NVIDIA GPUs, healthy and with staged faults. PYTHON must have PyTorch.

.PHONY: gpu-check
# A Seatrial that is installed in PYTHON is used as it is, so that nothing has to be downloaded.
gpu-check:
	@harness='$(PYTHON)'; \
	  "$$harness" -c 'import importlib.metadata as found; found.version("pytest-seatrial")' 2>/dev/null || \
	  { harness=.venv/bin/python; $(MAKE) --no-print-directory --silent $(HARNESS); } && \
	  "$$harness" tools/gpu_check.py --python '$(PYTHON)' $(ARGS)
