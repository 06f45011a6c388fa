"""The Scheduler protocol and its implementations. Other packages reach a scheduler through `registry`."""
