"""Which known mistake best explains a wrong sampler: the one whose chains look most like its chains.

The mutants are run on the same fixtures. A mis-scaled prior needs no run, since its posterior is enumerable.
"""

from collections.abc import Sequence
from functools import cache

import numpy as np
from numpy.typing import NDArray
from scipy.interpolate import CubicSpline
from scipy.special import softmax

from kensan.inputs.priors import PRIOR_NAMES
from kensan.reference.jtm.collapsed import log_evidence, with_priors
from kensan.validation.jtm.conformance.chains import Chain, observe
from kensan.validation.jtm.conformance.fixtures import Fixture
from kensan.validation.jtm.conformance.quantities import state_quantities
from kensan.validation.jtm.conformance.states import state_space
from kensan.validation.jtm.mutants.sampling import STEP_MUTANTS, mis_scaled
from kensan.validation.variants import Variant

#: A mistake explains a failure if it leaves at most this share of the squared deviation.
UNEXPLAINED = 0.15
LOG_FACTORS = np.linspace(-2.5, 2.5, 1001)


def diagnose(chains: Sequence[Chain]) -> tuple[str, ...]:
    """Descriptions of the mistakes that fit, best first."""
    if any(chain.stuck for chain in chains) and (fitting := _by_movement(chains)):
        return fitting
    observed = [_whiten(chain.fixture, chain.states.observed) for chain in chains]
    noise = [_noise(chain) for chain in chains]

    def misfit(predicted: Sequence[NDArray[np.float64]], own_noise: Sequence[float]) -> NDArray[np.float64]:
        """The squared distance in standard errors, less what noise on both sides accounts for."""
        terms = zip(observed, predicted, noise, own_noise, strict=True)
        return np.sum([(((x - y) ** 2).sum(axis=-1) - len(x) * (a + b)) / a for x, y, a, b in terms], axis=0)

    exact = [0.0] * len(chains)
    scores = {}
    for prior, name in enumerate(PRIOR_NAMES):
        by_factor = misfit([_rescaled(chain.fixture, prior) for chain in chains], exact)
        factor = np.exp(LOG_FACTORS[by_factor.argmin()])
        scores[f"{mis_scaled(name, factor)}, by a factor of about {factor:.3g}"] = (by_factor.min(), 0.0)
    for mutant in STEP_MUTANTS:
        predicted, own_noise = zip(*(_signature(mutant, chain.fixture) for chain in chains), strict=True)
        if any(own_noise):
            scores[mutant.description] = (misfit(predicted, own_noise), max(np.divide(own_noise, noise)))
    deviation = misfit([np.zeros_like(x) for x in observed], exact)
    # Four sd of a chi-square, doubled because some directions mix more slowly than others.
    chance = 8 * np.sqrt(2 * sum(map(len, observed)))
    fitting = tuple(
        description
        for description, (left, blur) in sorted(scores.items(), key=lambda item: item[1])
        if left < min(UNEXPLAINED * deviation + chance * (1 + blur), deviation - 16)
    )
    return fitting[:3]


def _by_movement(chains: Sequence[Chain]) -> tuple[str, ...]:
    """The mutants that leave the same parts unmoved. The height of the log joint breaks a tie."""

    def pattern(chain: Chain) -> frozenset[str] | None:
        return None if len(chain.stuck) == len(chain.moves) else chain.stuck

    def height(chain: Chain) -> float:
        return float((chain.states.observed[0] - chain.states.expected[0]) / chain.states.sd[0])

    gaps = {}
    for mutant in STEP_MUTANTS:
        pairs = [(chain, _run(mutant, chain.fixture)) for chain in chains]
        if all(pattern(chain) == pattern(other) for chain, other in pairs):
            gaps[mutant.description] = abs(sum(height(chain) - height(other) for chain, other in pairs))
    return tuple(sorted(gaps, key=gaps.__getitem__))


@cache
def _run(mutant: Variant, fixture: Fixture) -> Chain:
    rng = np.random.default_rng(0)
    return observe(fixture, mutant.answer(fixture.problem.sample_request(rng, 200, 8192, 1)), rng)


@cache
def _signature(mutant: Variant, fixture: Fixture) -> tuple[NDArray[np.float64], float]:
    """The mutant's deviation and its noise; none of either if the fixture does not show the mistake."""
    chain = _run(mutant, fixture)
    deviation, noise = _whiten(fixture, chain.states.observed), _noise(chain)
    return (deviation, noise) if np.mean(deviation**2) > 2.5 * noise else (0 * deviation, 0.0)


@cache
def _rescaled(fixture: Fixture, prior: int) -> NDArray[np.float64]:
    """The exact deviation when one prior is multiplied by each of the factors."""
    space = state_space(fixture.problem)
    table, value = with_priors(space.counts, fixture.problem.priors)[prior]
    knots = LOG_FACTORS[::125]
    rest = np.log(space.probabilities) - log_evidence(table, value)
    posteriors = softmax([rest + log_evidence(table, value * np.exp(knot)) for knot in knots], axis=1)
    return CubicSpline(knots, _whiten(fixture, posteriors @ state_quantities(space).table))(LOG_FACTORS)


def _whiten(fixture: Fixture, means: NDArray[np.float64]) -> NDArray[np.float64]:
    """Deviations from the exact means, along axes that are uncorrelated and have variance 1."""
    exact = state_quantities(state_space(fixture.problem))
    return (means - exact.mean) / exact.sd @ exact.whitening


def _noise(chain: Chain) -> float:
    """The variance of a whitened mean."""
    batches = _whiten(chain.fixture, chain.states.batches)
    return max(batches.var(axis=0, ddof=1).mean(), 1 / chain.states.batch_size) / len(batches)
