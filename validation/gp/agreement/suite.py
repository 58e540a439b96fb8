"""The checks of `fast` against PyMC that ``kensan validate`` runs. Listing them loads no PyMC."""

from typing import Any

from kensan.fast.gp.data import inputs, outputs
from kensan.inputs.errors import InputError
from kensan.validation.core.checks import Check, deferred

#: The checks by the module that holds them. Each is run by the function that its name ends in.
_CHECKS = (
    ("oracles", "gp.oracle", ["marginal", "latent", "weight_space"]),
    ("formulas", "gp.pymc", ["conditional", "gradient", "means", "noise_per_point", "many_points"]),
    ("formulas", "gp.pymc", ["leave_one_out", "added_observations", "jitter", "inducing_points"]),
    ("fits", "gp.pymc", ["fit", "precision_form"]),
    ("draws", "gp.pymc", ["draws", "prior_draws", "latent_model", "hyperparameters", "mixed_predictive"]),
    ("properties", "gp.property", ["positive_semidefinite", "variance_within_prior", "order"]),
    ("properties", "gp.property", ["linear_regression", "gaussian_bases", "inducing_points"]),
)
#: Those that have a share of the false-alarm budget.
_STATISTICAL = "draws", "prior_draws", "latent_model", "hyperparameters"


def checks(thorough: bool, data: tuple[Any, Any] | None = None) -> list[Check]:
    """With a table's inputs and outputs as `data`, its checks too. In a thorough run each tries more."""
    found = [_check(module, group, name) for module, group, names in _CHECKS for name in names]
    if data is not None:
        if not isinstance(data, tuple | list) or len(data) != 2:
            raise InputError(f"data must be the pair (x, y), not a {type(data).__name__} like this one.")
        x, _ = inputs(data[0])
        y = outputs(data[1], len(x))
        found += [_check("tables", "gp.table", name, x, y) for name in ("slices", "full_size")]
    return found


def _check(module: str, group: str, name: str, *given: Any) -> Check:
    run = deferred(f"{__package__}.{module}:{name}", *given)
    return Check(f"{group}.{name}", run, int(name in _STATISTICAL), essential=name == "conditional")
