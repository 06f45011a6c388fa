"""Collected only with --site-sweep or --site-nodes. Nodes are judged against each other, so all at once."""

from seatrial import SweepResult


def test_sweep(swept: SweepResult) -> None:
    """Enough of this type's nodes were tested, and no fault is common to them all."""
    swept.assert_sound()


def test_node(swept: SweepResult) -> None:
    """The node imports the stack, multiplies correctly, and computes and talks as fast as its peers."""
    swept.assert_sound()
