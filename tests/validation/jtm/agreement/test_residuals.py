import numpy as np
import pytest

from kensan.validation.jtm.agreement.residuals import log_evidence_of_bias


def evidence(successes, n, p):
    """From the residuals of n coins that should show heads with probability p."""
    return log_evidence_of_bias(
        np.array([successes - n * p, successes * (1 - p) ** 2 + (n - successes) * p**2])
    )


@pytest.mark.parametrize(("n", "p"), [(5, 0.5), (40, 0.001), (1000, 0.01), (10**6, 0.3)])
@pytest.mark.parametrize("level", [0.01, 1e-7])
def test_the_exact_false_alarm_rate_is_below_the_level(n, p, level):
    from scipy.stats import binom

    successes = np.arange(n + 1)
    assert binom.pmf(successes, n, p) @ (evidence(successes, n, p) > -np.log(level)) <= level


def test_a_bias_of_seven_standard_errors_is_caught_either_way():
    assert np.all(evidence(np.array([496_500, 503_500]), 10**6, 0.5) > -np.log(1e-7))
