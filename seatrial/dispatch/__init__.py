"""Submitting allocations, following them and their jobs, and cancelling them."""
