"""Compares draws with other draws, or with exact moments, within Monte Carlo error."""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtr, stdtrit

from kensan.inputs.parameters import Array
from kensan.validation.core.draws import Exact, Sampled, by_label
from kensan.validation.core.results import Margins, Result, Verdict

#: The largest R-hat and the least ESS at which draws can pass, and at which they can still be shown wrong.
TO_PASS, TO_FAIL = (1.02, 400), (1.05, 100)
MAX_DIVERGENT_SHARE = 0.001

_BATCHES = 16
#: An MCSE sums autocorrelations over several correlation times, so it is less certain than the mean.
_EFFECTIVE_DRAWS_PER_DEGREE_OF_FREEDOM = 10
_ROUNDING = 1e-12


@dataclass(frozen=True)
class _Average:
    """An average, whose squared error is ``variance + growth * |true value - value|``."""

    value: float
    variance: float = 0.0
    growth: float = 0.0
    degrees_of_freedom: float = np.inf


def compare_posteriors(observed: Sampled, expected: Sampled | Exact, level: float) -> Result:
    """Test the mean and the spread of every quantity, failing right draws at most `level` of the time.

    Each difference d of two averages is judged by ``t = |d| / sqrt(MCSE² + growth |d|)``, against
    Student's t with a tenth of the effective sample size as its degrees of freedom, with Bonferroni's
    correction. A spread is the root mean square distance from the expected mean.
    Draws that mix poorly give no trustworthy MCSE, and so an inconclusive result.
    """
    draws, targets = observed.scalars(), expected.scalars()
    if not draws or draws.keys() != targets.keys():
        raise ValueError(f"Cannot compare the quantities {list(draws)} with {list(targets)}.")
    for label, values in draws.items():
        if not np.isfinite(values).all():
            return Result(Verdict.FAIL, f"A draw of {label} by {observed.name} is not finite.", label)
        if values.shape[1] < _BATCHES:
            return Result(Verdict.INCONCLUSIVE, f"Chains of {values.shape[1]} draws are too short to judge.")
    exact_sds = by_label(expected.sds or {}) if isinstance(expected, Exact) else {}
    varying = {
        label for label in draws if _varies(draws[label]) or _varies(targets[label]) or exact_sds.get(label)
    }
    means, spreads, scales = {}, {}, {}
    for label, values in draws.items():
        target = targets[label]
        centre = target.mean()
        means[label] = _average(values), _average(target)
        squares = exact_sds[label] ** 2 if label in exact_sds else (target - centre) ** 2
        if label in varying and (target.ndim or label in exact_sds):
            spreads[label] = _average((values - centre) ** 2), _average(squares)
        sd = np.sqrt(squares.mean()) if _varies(target) or exact_sds.get(label) else values.std()
        scales[label] = float(sd) if label in varying else 1.0
    result = _judge(means, spreads, scales, level, observed.name, expected.name)
    of_observed = TO_FAIL if result.verdict is Verdict.FAIL else TO_PASS
    for source, limits in ((expected, TO_PASS), (observed, of_observed)):
        if isinstance(source, Sampled) and (doubt := mixing_problem(source, varying, *limits)):
            summary = f"The draws by {source.name} mix too poorly to judge: {doubt}."
            return Result(Verdict.INCONCLUSIVE, summary, evidence=result.evidence)
    return result


def mixing_problem(draws: Sampled, must_move: set[str], max_rhat: float, min_ess: float) -> str | None:
    """Why these draws cannot be trusted, if divergences, R-hat, bulk ESS or tail ESS give a reason."""
    from arviz_stats.base import array_stats  # takes seconds, which listing the checks should not

    for label, values in draws.scalars().items():
        if draws.divergences > MAX_DIVERGENT_SHARE * values.size:
            return f"{draws.divergences} of {values.size} draws diverged"
        if not _varies(values):  # ArviZ gives a constant its full number of draws as ESS
            if label in must_move:
                return f"{label} never moved"
            continue
        chains = values if len(values) > 1 else values[0, : values.size // 2 * 2].reshape(2, -1)
        with np.errstate(invalid="ignore", divide="ignore"):
            rhat = float(array_stats.rhat(chains))
        if not rhat <= max_rhat:
            return f"R-hat of {label} is {rhat:.3f}, above {max_rhat}"
        for method, prob in (("bulk", None), ("tail", 0.05)):
            ess = float(array_stats.ess(chains, method=method, prob=prob))
            if not ess >= min_ess:
                return f"{method} ESS of {label} is {ess:.0f}, below {min_ess}"
    return None


def _average(values: Array) -> _Average:
    """The mean of draws of shape (chain, draw), or an exact value, with a cautious account of its error.

    ArviZ's MCSE is raised to that of independent draws, and to that of batch means, which see slow drift
    too faint to show in any one autocorrelation. Skewed draws that happen to miss their long tail
    understate their mean and its error together. As in Wilson's interval, the error is therefore taken
    at the value under test: tilting a distribution changes its variance by m3 / m2 per unit of mean.
    That is doubled, because correlated draws reach a tail in clumps.
    """
    from arviz_stats.base import array_stats

    mean = float(values.mean())
    if not _varies(values):
        return _Average(mean)
    sd = float(values.std())
    scores = (values - mean) / sd
    batch_means = [batch.mean() for batch in np.array_split(scores.ravel(), _BATCHES)]
    ess = 1 / max(
        float(array_stats.mcse(scores)) ** 2, float(np.var(batch_means, ddof=1)) / _BATCHES, 1 / scores.size
    )
    skewness = abs(float(np.mean(scores**3)))
    return _Average(mean, sd**2 / ess, 2 * skewness * sd / ess, ess / _EFFECTIVE_DRAWS_PER_DEGREE_OF_FREEDOM)


def _judge(
    means: dict[str, tuple[_Average, _Average]],
    spreads: dict[str, tuple[_Average, _Average]],
    scales: dict[str, float],
    level: float,
    observed_name: str,
    expected_name: str,
) -> Result:
    labels = (*(f"mean of {label}" for label in means), *(f"sd of {label}" for label in spreads))
    pairs = [*means.values(), *spreads.values()]
    scale = np.array([scales[label] for label in (*means, *spreads)])
    observed, expected = np.array([(ours.value, theirs.value) for ours, theirs in pairs]).T
    variance = np.array([ours.variance + theirs.variance for ours, theirs in pairs])
    variance += (_ROUNDING * np.maximum(abs(observed), abs(expected))) ** 2 + np.finfo(float).tiny
    growth = np.array([ours.growth + theirs.growth for ours, theirs in pairs])
    freedom = np.array([min(ours.degrees_of_freedom, theirs.degrees_of_freedom) for ours, theirs in pairs])

    difference = abs(observed - expected)
    p_values = 2 * len(pairs) * stdtr(freedom, -difference / np.sqrt(variance + growth * difference))
    critical_squared = stdtrit(freedom, level / (2 * len(pairs))) ** 2
    half = critical_squared * growth / 2
    tolerance = half + np.sqrt(half**2 + critical_squared * variance)  # the d at which t is critical
    # Caught 19 times in 20, in the mean where a bias is hardest to see.
    detectable = np.max(((tolerance + 1.645 * np.sqrt(variance)) / scale)[: len(means)])
    worst = int(np.argmax(difference / tolerance))

    squared = slice(len(means), None)
    observed[squared], expected[squared] = np.sqrt(observed[squared]), np.sqrt(expected[squared])
    sums = observed[squared] + expected[squared]
    mcse = np.sqrt(variance)
    for of_squares in (tolerance, mcse):
        of_squares[squared] /= np.where(sums > 0, sums, 1.0)  # a² - b² = (a - b)(a + b)

    failed = not p_values[worst] >= level
    summary = (
        f"The {labels[worst]} is {observed[worst]:.5g} by {observed_name}"
        f" but {expected[worst]:.5g} by {expected_name}."
        if failed
        else f"All {len(pairs)} means and spreads by {observed_name} agree with those by {expected_name}."
    )
    return Result(
        Verdict.FAIL if failed else Verdict.PASS,
        summary,
        quantity=labels[worst],
        expected=float(expected[worst]),
        observed=float(observed[worst]),
        effect_size=float(abs(observed[worst] - expected[worst]) / scale[worst]),
        detectable=None if failed else f"{detectable:.2g} sd",
        p_value=float(min(1.0, p_values[worst])),
        evidence=Margins(labels, expected, observed, tolerance, mcse),
        level=level,
    )


def _varies(values: Array) -> bool:
    return not np.ptp(values) <= _ROUNDING * abs(values.mean())
