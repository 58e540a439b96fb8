"""The checks of `fast` against PyMC that ``kensan validate`` runs. Listing them loads no PyMC."""

from typing import Any

from kensan.fast.gp.data import inputs, outputs
from kensan.inputs.errors import InputError
from kensan.validation.core.checks import Check, deferred

#: Each check's name, the function that runs it, and its share of the false-alarm budget.
_CHECKS = (
    ("gp.oracle.marginal", "oracles:marginal", 0),
    ("gp.oracle.latent", "oracles:latent", 0),
    ("gp.oracle.weight_space", "oracles:weights", 0),
    ("gp.pymc.conditional", "formulas:conditional", 0),
    ("gp.pymc.gradient", "formulas:gradient", 0),
    ("gp.pymc.means", "formulas:mean_functions", 0),
    ("gp.pymc.noise_per_point", "formulas:noise_per_point", 0),
    ("gp.pymc.many_points", "formulas:many_points", 0),
    ("gp.pymc.leave_one_out", "formulas:leave_one_out", 0),
    ("gp.pymc.added_observations", "formulas:added_observations", 0),
    ("gp.pymc.jitter", "formulas:jitter", 0),
    ("gp.pymc.inducing_points", "formulas:inducing_points", 0),
    ("gp.pymc.fit", "fits:maximum_likelihood", 0),
    ("gp.pymc.precision_form", "fits:precision_form", 0),
    ("gp.pymc.draws", "draws:posterior_draws", 1),
    ("gp.pymc.prior_draws", "draws:prior_draws", 1),
    ("gp.pymc.latent_model", "draws:latent_model_draws", 1),
    ("gp.pymc.hyperparameters", "draws:hyperparameters", 1),
    ("gp.pymc.mixed_predictive", "draws:mixed_predictive", 0),
    ("gp.property.positive_semidefinite", "properties:positive_semidefinite", 0),
    ("gp.property.variance_within_prior", "properties:variance_within_prior", 0),
    ("gp.property.order", "properties:order", 0),
    ("gp.property.linear_regression", "properties:linear_regression", 0),
    ("gp.property.gaussian_bases", "properties:gaussian_bases", 0),
    ("gp.property.inducing_points", "properties:inducing_points", 0),
)
_TABLE_CHECKS = (("gp.table.slices", "tables:slices"), ("gp.table.full_size", "tables:full_size"))


def checks(thorough: bool, data: tuple[Any, Any] | None = None) -> list[Check]:
    """With a table's inputs and outputs as `data`, its checks too. In a thorough run each tries more."""
    listed: list[tuple[str, str, int, tuple[Any, ...]]] = [(*check, ()) for check in _CHECKS]
    if data is not None:
        if not isinstance(data, tuple | list) or len(data) != 2:
            raise InputError(f"data must be the pair (x, y), not a {type(data).__name__} like this one.")
        x, _ = inputs(data[0])
        listed += [(*check, 0, (x, outputs(data[1], len(x)))) for check in _TABLE_CHECKS]
    return [
        Check(name, deferred(f"{__package__}.{place}", *given), weight, name == "gp.pymc.conditional")
        for name, place, weight, given in listed
    ]
