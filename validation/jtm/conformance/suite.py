"""The checks of ``kensan check jtm`` and, without tags, of ``kensan check lda``."""

from functools import partial

from kensan.validation.core.checks import Check
from kensan.validation.jtm.conformance.calibration import check_calibration
from kensan.validation.jtm.conformance.chains import Evidence
from kensan.validation.jtm.conformance.fixtures import scalar_fixtures, vector_fixtures
from kensan.validation.jtm.conformance.formulas import TASKS, check_formula
from kensan.validation.jtm.conformance.long_documents import check_long_documents
from kensan.validation.jtm.conformance.posterior import check_posterior
from kensan.validation.jtm.conformance.residuals import LARGE, MEDIUM, check_residuals


def checks(thorough: bool, tags: bool) -> list[Check]:
    """Checks for one run: they share what they see, so make new ones for the next."""
    return sampling_checks(thorough, tags) + formula_checks(tags)


def sampling_checks(thorough: bool, tags: bool, prefix: str = "") -> list[Check]:
    prefix = prefix or f"{_model(tags)}.sample"
    evidence = Evidence()
    found = [
        Check(
            f"{prefix}.posterior",
            partial(check_posterior, scalar_fixtures(tags), evidence),
            6,
            essential=True,
        ),
        Check(f"{prefix}.vector_priors", partial(check_posterior, vector_fixtures(tags), evidence), 1),
        Check(f"{prefix}.residuals", partial(check_residuals, MEDIUM, tags, evidence), 1),
        Check(f"{prefix}.long_documents", partial(check_long_documents, tags, evidence), 0.5),
    ]
    if thorough:
        found.append(Check(f"{prefix}.large_corpus", partial(check_residuals, LARGE, tags, evidence), 1))
        found.append(Check(f"{prefix}.calibration", partial(check_calibration, tags), 1))
    return found


def formula_checks(tags: bool) -> list[Check]:
    return [
        Check(task.replace("jtm", _model(tags)) + suffix, partial(check_formula, task, tags, vectors))
        for task in TASKS
        for suffix, vectors in (("", False), (".vector_priors", True))
    ]


def _model(tags: bool) -> str:
    return "jtm" if tags else "lda"
