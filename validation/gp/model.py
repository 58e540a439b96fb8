"""Gaussian-process regression as it plugs into the harness."""

from functools import partial
from pkgutil import resolve_name

from kensan.inputs.parameters import Array
from kensan.validation.core.model import Catalogue, Model, Part, Starters
from kensan.validation.gp.conformance import suite
from kensan.validation.gp.conformance.vectors import deterministic_cases
from kensan.validation.gp.mutants.catalogue import CONTROLS, MUTANTS
from kensan.validation.gp.tasks import TASKS
from kensan.validation.starters import TEMPLATES


def _self_checks(thorough: bool, data: tuple[Array, Array] | None) -> list[Part]:
    from kensan.validation.gp.adapter import answer
    from kensan.validation.gp.agreement import suite as agreement

    # The agreement checks reach large sizes too, so these get little time for them.
    return [[(suite.checks(thorough, patience=0.3), answer), (agreement.checks(thorough, data), answer)]]


def _catalogue() -> Catalogue:
    return Catalogue(MUTANTS, CONTROLS)


GP = Model(
    "gp",
    TASKS,
    suite.checks,
    deterministic_cases,
    _catalogue,
    _self_checks,
    data_keyword="data",
    relaxations=("precision", "jitter"),
    comparer=partial(resolve_name, "kensan.validation.gp.agreement.comparing:COMPARER"),
    starters=Starters(TEMPLATES / "gp"),
)
