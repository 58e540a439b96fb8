"""Checks of the joint topic model."""
