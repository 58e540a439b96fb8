import numpy as np
import pytest

from kensan.validation.core.results import Verdict
from kensan.validation.jtm.agreement.values import compare_values


@pytest.mark.parametrize("wrong", [[1, 1.000001e-12], [1, np.nan], [1, np.inf], [1], [[1, 1e-12]]])
def test_any_difference_beyond_rounding_fails_by_name(wrong):
    result = compare_values("Equal", {"fine": (0, 0), "p": (wrong, [1, 1e-12]), "empty": ([], [])})
    assert result.verdict is Verdict.FAIL
    assert result.quantity in ("the size of p", "p[1]")


def test_a_logarithm_near_zero_is_judged_absolutely():
    assert compare_values("Equal", {"log p": (1e-15, 0)}).verdict is Verdict.PASS
