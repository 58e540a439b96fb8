import pytest

from kensan import InputError
from kensan.validation import Verdict, measure_power
from kensan.validation.power.study import Outcome, PowerStudy, Row
from kensan.validation.power.tables import to_markdown

CAUGHT, PASSED = Outcome(Verdict.FAIL, 0, True), Outcome(Verdict.PASS, 0.5, False)


def study(mutant, control):
    return PowerStudy(
        (Row("jtm", "wrong", "K*beta were used", False, True, tuple(mutant)),),
        (Row("jtm", "right", "as in the book", False, True, tuple(control)),),
    )


@pytest.mark.parametrize(
    ("mutant", "control", "miss"),
    [
        ([CAUGHT] * 18 + [PASSED] * 2, [PASSED], "wrong was caught in only 18 of 20"),
        ([CAUGHT._replace(named=False)], [PASSED], "named first in under 80%"),
        ([CAUGHT], [CAUGHT] * 8 + [PASSED] * 1992, "right is right, yet it failed 8 of 2000"),
        ([CAUGHT], [PASSED._replace(p_value=0.03)] * 20 + [PASSED] * 80, "than the stated 0.05"),
        ([CAUGHT], [PASSED._replace(verdict=Verdict.INCONCLUSIVE)] * 9, "inconclusive in 9 of 9"),
    ],
)
def test_each_missed_target_is_reported(mutant, control, miss):
    assert miss in to_markdown(study(mutant, control))


def test_a_study_within_its_targets_has_no_miss():
    good = study([CAUGHT] * 19 + [PASSED], [CAUGHT] * 6 + [PASSED] * 1994)
    assert list(good.misses()) == []
    assert r"| `wrong` | K\*beta were used | 19/20 | 19 |" in to_markdown(good)


@pytest.mark.parametrize("options", [{"models": ["lda"]}, {"seeds": 0}, {"seed": -1}])
def test_bad_options_are_refused(options):
    with pytest.raises(InputError):
        measure_power(**options)
