"""Drafting a site file from a live cluster, or from a job script that works there."""
