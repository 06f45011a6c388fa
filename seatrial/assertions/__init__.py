"""The verdicts of the bundled checks that are too long to stand in them. Internal."""
