"""The calls for notebooks: a model in PyMC, and a posterior set beside PyMC's."""

import time
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from kensan.inputs.errors import InputError
from kensan.validation.core.checks import Context
from kensan.validation.core.model import Comparer
from kensan.validation.engine import Settings
from kensan.validation.registry import all_models
from kensan.validation.reports.comparison import Comparison

if TYPE_CHECKING:
    import pymc as pm


def pymc_model(description: Any, *data: Any, **named_data: Any) -> "pm.Model":
    """The generative PyMC model of the same description, with the data observed.

    A ``JointTopicModel`` takes a corpus. A ``GaussianProcess`` takes x and y, and perhaps x_new.
    """
    return _comparer(description).pymc_model(description, *data, **named_data)


def compare(
    description: Any,
    *data: Any,
    draws: Any = None,
    seed: int = 0,
    thorough: bool = False,
    false_alarm_rate: float = 0.001,
    **named_data: Any,
) -> Comparison:
    """Set the posterior by ``kensan.fast``, or your own `draws` of it, beside PyMC's::

        compare(JointTopicModel(2, 0.5, 0.5, 0.5), corpus)
        compare(GaussianProcess(kernels.RBF(), 0.01), x, y, x_new, draws={"f_new": mine})

    :param draws: a DataTree, or a dict of arrays of shape (chain, draw, ...). For a topic model it takes
        one of the three forms of the protocol's ``jtm.sample``.
    :param thorough: take more draws of our own, to see a smaller bias.
    :param false_alarm_rate: how often, at most, right draws fail.
    """
    start, settings = time.perf_counter(), Settings(seed, thorough, false_alarm_rate)
    # A stream of its own, since the user's draws may well come from the same seed.
    context = Context(np.random.default_rng([settings.seed, 1, 2, 3]), false_alarm_rate, thorough)
    accounts = _comparer(description).compare(description, *data, draws=draws, context=context, **named_data)
    results = tuple(replace(result, name=name, essential=True) for name, result in accounts.results.items())
    title = f"kensan.compare: {type(description).__name__}"
    seconds = time.perf_counter() - start
    return Comparison(title, results, seed, false_alarm_rate, thorough, seconds, accounts=accounts)


def _comparer(description: Any) -> Comparer:
    comparers = [model.comparer() for model in all_models() if model.comparer]
    for comparer in comparers:
        if isinstance(description, comparer.describes):
            return comparer
    known = " or a ".join(comparer.describes.__name__ for comparer in comparers)
    raise InputError(f"The first argument must be a {known}, not a {type(description).__name__}.")
