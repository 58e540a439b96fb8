import numpy as np
import pytest
from scipy.signal import lfilter

from kensan.validation.core.draws import Exact, Sampled
from kensan.validation.core.posteriors import compare_posteriors
from kensan.validation.core.results import Verdict

STANDARD = Exact("theory", {"x": 0.0}, {"x": 1.0})


def chains(rng, correlation=0.5, shape=(4, 2000)):
    """Standard normal AR(1) chains."""
    noise = rng.normal(size=shape)
    noise[:, 1:] *= np.sqrt(1 - correlation**2)
    return lfilter([1], [1, -correlation], noise, axis=1)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize("expected", [STANDARD, Sampled("other", {"x": chains(np.random.default_rng(1))})])
@pytest.mark.parametrize(
    ("shift", "scale", "quantity"), [(0.3, 1, "mean of x"), (0, 1.2, "sd of x"), (0, 0.8, "sd of x")]
)
def test_a_wrong_mean_or_spread_fails_by_name(rng, expected, shift, scale, quantity):
    result = compare_posteriors(Sampled("ours", {"x": shift + scale * chains(rng)}), expected, 1e-5)
    assert (result.verdict, result.quantity) == (Verdict.FAIL, quantity)
    assert result.effect_size == pytest.approx(shift + abs(scale - 1), abs=0.07)
    assert result.p_value < 1e-5


def test_a_pass_states_a_bias_that_is_then_caught(rng):
    draws = chains(rng)
    result = compare_posteriors(Sampled("ours", {"x": draws}), STANDARD, 1e-5)
    assert result.verdict is Verdict.PASS
    assert np.all(abs(result.evidence.observed - result.evidence.expected) < result.evidence.tolerance)
    biased = draws - draws.mean() + float(result.detectable.removesuffix(" sd"))
    assert compare_posteriors(Sampled("ours", {"x": biased}), STANDARD, 1e-5).verdict is Verdict.FAIL


def test_components_are_labelled_and_one_chain_is_enough(rng):
    draws = rng.normal(size=(1, 3001, 2, 3))
    draws[..., 1, 2] += 1
    result = compare_posteriors(Sampled("ours", {"x": draws}), Exact("theory", {"x": np.zeros((2, 3))}), 1e-5)
    assert result.quantity == "mean of x[1, 2]"
    assert len(result.evidence.labels) == 6


@pytest.mark.parametrize(
    ("make", "divergences", "reason"),
    [
        (lambda rng: chains(rng) + np.arange(4)[:, None], 0, "R-hat"),
        (lambda rng: rng.normal(size=(4, 80)), 0, "ESS"),
        (lambda rng: np.zeros((4, 2000)), 0, "never moved"),
        (chains, 20, "diverged"),
    ],
)
def test_poor_mixing_on_either_side_is_inconclusive(rng, make, divergences, reason):
    poor, good = Sampled("poor", {"x": make(rng)}, divergences), Sampled("good", {"x": chains(rng)})
    result = compare_posteriors(poor, good, 1e-5)
    assert result.verdict is Verdict.INCONCLUSIVE
    assert reason in result.summary
    assert compare_posteriors(good, poor, 1e-5).verdict is Verdict.INCONCLUSIVE


def test_true_constants_are_compared_to_rounding():
    constant = Sampled("ours", {"x": np.full((2, 500), 0.1 + 0.2)})
    assert compare_posteriors(constant, Exact("theory", {"x": 0.3}, {"x": 0}), 1e-5).verdict is Verdict.PASS
    assert compare_posteriors(constant, Exact("theory", {"x": 0.31}, {"x": 0}), 1e-5).verdict is Verdict.FAIL


def test_a_nan_fails_and_unmatched_quantities_are_refused(rng):
    draws = chains(rng)
    with pytest.raises(ValueError, match="Cannot compare"):
        compare_posteriors(Sampled("ours", {"y": draws}), STANDARD, 1e-5)
    draws[0, 0] = np.nan
    assert compare_posteriors(Sampled("ours", {"x": draws}), STANDARD, 1e-5).verdict is Verdict.FAIL


@pytest.mark.thorough
def test_false_alarms_on_skewed_correlated_draws_stay_below_the_level(rng):
    exact = Exact("theory", {"x": 1.0}, {"x": np.sqrt(2)})
    results = [
        compare_posteriors(Sampled("ours", {"x": chains(rng, 0.7, (4, 1000)) ** 2}), exact, 0.05)
        for _ in range(400)
    ]
    assert sum(result.verdict is Verdict.FAIL for result in results) <= 20
    assert sum(result.verdict is Verdict.PASS for result in results) >= 370
