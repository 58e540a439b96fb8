"""Checks that any implementation can be put through, by the protocol alone."""
