"""The checks of ``kensan check jtm`` and, without tags, of ``kensan check lda``."""

from functools import partial

from kensan.validation.core.checks import Check
from kensan.validation.jtm.conformance.calibration import check_calibration
from kensan.validation.jtm.conformance.chains import Chain
from kensan.validation.jtm.conformance.fixtures import Fixture, scalar_fixtures, vector_fixtures
from kensan.validation.jtm.conformance.formulas import TASKS, check_formula
from kensan.validation.jtm.conformance.large_counts import check_large_counts
from kensan.validation.jtm.conformance.pace import BUDGETS, Pace
from kensan.validation.jtm.conformance.posterior import check_posterior
from kensan.validation.jtm.conformance.reach.samplers import check_advance, check_reach
from kensan.validation.jtm.conformance.schedule import check_schedule
from kensan.validation.jtm.conformance.subject import Subject


def checks(thorough: bool, tags: bool) -> list[Check]:
    """Checks for one run: they share what they see, so make new ones for the next."""
    return sampling_checks(thorough, tags, enlarged=thorough) + formula_checks(thorough, tags)


def sampling_checks(thorough: bool, tags: bool, prefix: str = "", enlarged: bool = False) -> list[Check]:
    """With `enlarged`, the simulated corpora are all sent again at a larger size."""
    sample, subject = prefix or f"{_model(tags)}.sample", Subject(tags, Pace(BUDGETS[thorough]))
    chains: dict[Fixture, Chain] = {}
    on_tiny_corpora = partial(check_posterior, subject, chains)
    found = [
        Check(f"{sample}.posterior", partial(on_tiny_corpora, scalar_fixtures(tags)), 6, essential=True),
        Check(f"{sample}.vector_priors", partial(on_tiny_corpora, vector_fixtures(tags)), 1),
        Check(f"{prefix or _model(tags)}.advance", partial(check_advance, subject, enlarged), 1),
        Check(f"{sample}.reach", partial(check_reach, subject, enlarged), 1),
        Check(f"{sample}.large_counts", partial(check_large_counts, subject), 0.5),
        Check(f"{sample}.schedule", partial(check_schedule, subject), 0.01),
    ]
    return found + [Check(f"{sample}.calibration", partial(check_calibration, subject), 1)] * thorough


def formula_checks(thorough: bool, tags: bool) -> list[Check]:
    pace = Pace(BUDGETS[thorough])
    return [
        Check(
            task.replace("jtm", _model(tags)) + suffix,
            partial(check_formula, task, Subject(tags, pace), vectors),
        )
        for task in TASKS
        for suffix, vectors in (("", False), (".vector_priors", True))
    ]


def _model(tags: bool) -> str:
    return "jtm" if tags else "lda"
