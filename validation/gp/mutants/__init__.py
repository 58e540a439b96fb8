"""Known mistakes and right look-alikes, as variations on one plain implementation."""
