"""Runs any PyMC model: evaluates its graph with no compiler, or samples it by NUTS."""

from collections.abc import Callable
from typing import Any
from unittest.mock import patch

import pymc as pm
import pytensor
from pytensor.compile.mode import Mode
from xarray import DataTree

from kensan.inputs.parameters import Array

#: Runs the graph as PyMC wrote it, operation by operation: milliseconds, where compiling takes seconds.
INTERPRETED = Mode(linker="py", optimizer="None")


def interpret(model: pm.Model, outputs: list[Any]) -> Callable[..., list[Array]]:
    """A function from the values of ``model.value_vars`` (logs, for positive ones) to `outputs`."""
    outputs = model.replace_rvs_by_values(outputs)
    return pytensor.function(model.value_vars, outputs, mode=INTERPRETED, on_unused_input="ignore")


def sample(model: pm.Model, draws: int = 1000, seed: int = 0, chains: int = 4) -> DataTree:
    """Draws from the posterior, by nutpie's NUTS."""
    import nutpie  # brings in all of ArviZ

    # The starting point is interpreted. The density has to be compiled, even under NUMBA_DISABLE_JIT.
    with pytensor.config.change_flags(mode=INTERPRETED), patch("numba.config.DISABLE_JIT", False):
        compiled = nutpie.compile_pymc_model(model)
    options: dict[str, Any] = {"tune": 500, "target_accept": 0.9, "save_warmup": False, "progress_bar": False}
    # A blocking call would swallow Ctrl-C, and return the draws so far, padded with NaN.
    sampler = nutpie.sample(compiled, draws=draws, chains=chains, seed=seed, blocking=False, **options)
    try:
        return sampler.wait()
    finally:
        sampler.cancel()
