"""Draws from the PyMC models."""

import nutpie
import pymc as pm
import pytensor
from xarray import DataTree

from kensan.reference.gp.evaluation import INTERPRETED


def sample(model: pm.Model, draws: int = 1000, seed: int = 0) -> DataTree:
    """Four chains of NUTS, by nutpie."""
    with pytensor.config.change_flags(mode=INTERPRETED):  # for the starting point: the density is compiled
        compiled = nutpie.compile_pymc_model(model)
    return nutpie.sample(
        compiled, draws=draws, tune=500, chains=4, seed=seed, target_accept=0.9, progress_bar=False
    )
