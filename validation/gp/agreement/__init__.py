"""Checks of kensan.fast against PyMC."""
