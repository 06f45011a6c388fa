"""Everything that is Slurm's: its commands, options, states and log lines."""
