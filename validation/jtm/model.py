"""The joint topic model, and LDA as its special case, as they plug into the harness."""

from functools import partial
from pkgutil import resolve_name

from kensan.inputs.corpus import Corpus
from kensan.validation.core.model import Catalogue, Model, Part, Starters
from kensan.validation.jtm.conformance import suite
from kensan.validation.jtm.conformance.vectors import deterministic_cases
from kensan.validation.jtm.tasks import TASKS
from kensan.validation.starters import TEMPLATES


def _catalogue() -> Catalogue:
    from kensan.validation.jtm.mutants.catalogue import CONTROLS, MUTANTS

    return Catalogue(MUTANTS, CONTROLS, special_case="lda")


def _self_checks(thorough: bool, corpus: Corpus | None) -> list[Part]:
    from kensan.validation.jtm.adapter import VARIANTS, answer
    from kensan.validation.jtm.agreement import suite as agreement

    kernels: Part = [
        (suite.sampling_checks(thorough, tags=True, prefix=f"jtm.{name}"), partial(answer, **options))
        for name, options in VARIANTS
    ]
    return [
        [(suite.formula_checks(thorough, tags=True), answer), *kernels],
        [(agreement.checks(thorough, corpus), answer)],
    ]


JTM = Model(
    "jtm",
    TASKS,
    partial(suite.checks, tags=True),
    partial(deterministic_cases, tags=True),
    _catalogue,
    _self_checks,
    data_keyword="corpus",
    relaxations=("precision", "tolerate"),
    comparer=partial(resolve_name, "kensan.validation.jtm.agreement.comparing:COMPARER"),
    starters=Starters(TEMPLATES / "jtm"),
)
LDA = Model(
    "lda",
    TASKS,
    partial(suite.checks, tags=False),
    partial(deterministic_cases, tags=False),
    relaxations=JTM.relaxations,
    starters=JTM.starters,
)
