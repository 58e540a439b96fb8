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
from kensan.validation.core.batch_means import BATCHES
from kensan.validation.core.variants import Variant
from kensan.validation.jtm.conformance.chains import Chain, observe
from kensan.validation.jtm.conformance.fixtures import Fixture
from kensan.validation.jtm.conformance.quantities import state_quantities
from kensan.validation.jtm.conformance.states import state_space
from kensan.validation.jtm.mutants.sampling import STEP_MUTANTS, mis_scaled

#: A mistake explains a failure if it leaves at most this share of the squared deviation.
UNEXPLAINED = 0.03
#: And it must account for this much, five standard errors squared: there are many mistakes to choose from.
DECISIVE = 25
LOG_FACTORS = np.linspace(-2.5, 2.5, 1001)
QUICK_DRAWS = 4096

#: A deviation from the exact means, whitened, and the variance of each of its components.
type Signature = tuple[NDArray[np.float64], float]


def diagnose(chains: Sequence[Chain]) -> tuple[str, ...]:
    """Descriptions of the mistakes that fit, best first."""
    if any(chain.stuck for chain in chains):
        return _by_movement(chains)
    observed = _Deviation(chains)
    misfits: dict[str, float] = {}
    for prior, name in enumerate(PRIOR_NAMES):
        by_factor = observed.misfit([(_rescaled(chain.fixture, prior), 0.0) for chain in chains])
        factor = np.exp(LOG_FACTORS[by_factor.argmin()])
        if observed.allows(by_factor.min(), blur=0):
            misfits[f"{mis_scaled(name, factor)}, by a factor of about {factor:.3g}"] = by_factor.min()
    # A quick run rules out most mutants. A faint deviation then needs a long run of the others.
    lengths = (False, True) if chains[0].states.batch_size * BATCHES > QUICK_DRAWS else (False,)
    for mutant in STEP_MUTANTS:
        if _run(mutant, chains[0].fixture, False).of_parameters and not chains[0].of_parameters:
            continue
        for long in lengths:
            signatures = [_signature(mutant, chain.fixture, long) for chain in chains]
            if long == lengths[-1]:
                # Where a mutant shows nothing it is exact, and its noise could only fit by luck.
                signatures = [(x, v) if np.mean(x**2) > 1.7 * v else (0 * x, 0.0) for x, v in signatures]
            misfit = float(observed.misfit(signatures))
            if not observed.allows(misfit, blur=max(np.divide([v for _, v in signatures], observed.noise))):
                break
        else:
            misfits[mutant.description] = misfit
    decisive = [description for description in misfits if misfits[description] < observed.size - DECISIVE]
    return tuple(sorted(decisive, key=misfits.__getitem__)[:3])


class _Deviation:
    """How far the chains' means lie from the exact ones."""

    def __init__(self, chains: Sequence[Chain]) -> None:
        self.means = [_whiten(chain.fixture, chain.states.observed) for chain in chains]
        self.noise = [_noise(chain) for chain in chains]
        self.size = self.misfit([(0 * mean, 0.0) for mean in self.means])

    def misfit(self, signatures: Sequence[Signature]) -> NDArray[np.float64]:
        """The squared distance in standard errors, less what the noise on both sides accounts for."""
        terms = zip(self.means, self.noise, signatures, strict=True)
        return np.sum(
            [(((x - y) ** 2).sum(axis=-1) - len(x) * (u + v)) / u for x, u, (y, v) in terms], axis=0
        )

    def allows(self, misfit: float, blur: float) -> bool:
        """`blur` is the noise of the prediction, relative to that of the chains."""
        chance = 4 * np.sqrt(2 * sum(map(len, self.means))) * (1 + blur)
        return bool(misfit < UNEXPLAINED * self.size + chance)


def _by_movement(chains: Sequence[Chain]) -> tuple[str, ...]:
    """The mutants that leave the same parts unmoved. Too many mistakes freeze a whole chain to name one."""
    if all(len(chain.stuck) == len(chain.moves) for chain in chains):
        return ()
    alike = (m for m in STEP_MUTANTS if all(c.stuck == _run(m, c.fixture, False).stuck for c in chains))
    return tuple(mutant.description for mutant in alike)


@cache
def _run(mutant: Variant, fixture: Fixture, long: bool) -> Chain:
    rng = np.random.default_rng(0)
    draws = fixture.sweeps // BATCHES * BATCHES if long else QUICK_DRAWS
    return observe(fixture, mutant.answer(fixture.problem.sample_request(rng, 200, draws, 1)), rng)


@cache
def _signature(mutant: Variant, fixture: Fixture, long: bool) -> Signature:
    chain = _run(mutant, fixture, long)
    return _whiten(fixture, chain.states.observed), _noise(chain)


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
