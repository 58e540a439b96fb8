"""Simulation-based calibration: among a right sampler's draws, the true assignments have a uniform rank.

The quantities depend on the data as well as the assignments. Ranks of parameters alone miss most mistakes.
"""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy.special import chdtrc

from kensan.validation.core.batch_means import JointTest, Means
from kensan.validation.core.checks import Context, Dialogue
from kensan.validation.core.results import Ranks, Result, Verdict
from kensan.validation.jtm.conformance.forms import ImpossibleDrawError, counts_of
from kensan.validation.jtm.conformance.quantities import count_quantities
from kensan.validation.jtm.conformance.reach.designs import Design, simulate
from kensan.validation.jtm.conformance.subject import Subject
from kensan.validation.protocol.messages import Declined

REPLICATES, DRAWS, BINS = 300, 19, 5
DESIGN = Design(3, 6, (8, 3), priors=(0.7, 0.9, 0.6), n_types=(6, 4))
#: The spread of the ranks is right only for independent draws. Their mean needs only enough burn-in.
MAX_CORRELATION_FOR_SPREAD, MAX_CORRELATION = 0.1, 0.5


def check_calibration(subject: Subject, context: Context) -> Dialogue:
    yield from subject.meet(rng := context.rng)
    if context.relaxations.tolerate:
        return Result(Verdict.DECLINED, "ranks are uniform only for an exact sampler")
    abilities = replace(subject.abilities, unused_types=False)
    trials = (simulate(DESIGN.suited_to(abilities), subject.tags, abilities, rng) for _ in range(REPLICATES))
    simulated = [(trial.problem, trial.topics) for trial in trials]
    requests = [problem.sample_request(rng, burn_in=200, draws=DRAWS, thin=10) for problem, _ in simulated]
    replies = yield requests
    truths, series = [], []
    for (problem, topics), request, reply in zip(simulated, requests, replies, strict=True):
        if isinstance(reply, Declined):
            return Result(Verdict.DECLINED, reply.reason)
        if "theta" in reply and "psi" not in reply:
            return Result(Verdict.DECLINED, "this check needs psi")
        try:
            values = count_quantities(problem, counts_of(problem, reply, rng))
        except ImpossibleDrawError as error:
            return Result(Verdict.FAIL, str(error), request=request)
        series.append(list(values.values()))
        truths.append(list(count_quantities(problem, problem.counts(topics)).values()))
    # Rounded, so that equal values tie whatever order their terms were added in.
    draws, truth = np.round(series, 8), np.round(truths, 8)[..., None]
    varying = np.ptp(truth, axis=(0, 2)) > 0
    draws, truth, names = draws[:, varying], truth[:, varying], np.array(list(values))[varying].tolist()
    correlation = _autocorrelation(draws)
    if correlation > MAX_CORRELATION:
        return Result(
            Verdict.INCONCLUSIVE, f"Draws ten sweeps apart have a correlation of {correlation:.2f}."
        )

    below, tied = (draws < truth).sum(axis=-1), (draws == truth).sum(axis=-1)
    ranks = (below + rng.random(below.shape) * (tied + 1)) / (DRAWS + 1)
    half, sd = np.full(len(names), 0.5), np.full(len(names), np.sqrt(1 / 12))
    test = JointTest(
        [Means([f"mean rank of {name}" for name in names], half, sd, ranks, 1)], context.level / 2
    )
    findings = test.findings()
    findings["evidence"] = Ranks(dict(zip(names, ranks.T, strict=True)))
    p_value, summary = test.p_value, "The true assignments rank too high or too low among the draws."
    if correlation <= MAX_CORRELATION_FOR_SPREAD and (flatness := _flatness(ranks)).min() < p_value:
        p_value, summary = flatness.min(), f"The ranks of {names[flatness.argmin()]} are not uniform."
    p_value = min(1.0, 2 * p_value)
    if p_value < context.level:
        return Result(Verdict.FAIL, summary, p_value=p_value, request=requests[0], **findings)
    summary = f"Over {REPLICATES} simulated corpora, the ranks of {len(names)} quantities are uniform."
    return Result(Verdict.PASS, summary, p_value=p_value, detectable=test.reach(), **findings)


def _autocorrelation(draws: NDArray[np.float64]) -> float:
    """Of the slowest quantity, from one draw to the next; 1 for a chain that does not move."""
    step = (np.diff(draws, axis=-1) ** 2).mean(axis=(0, 2))
    spread = 2 * draws.var(axis=-1, ddof=1).mean(axis=0)
    return float(np.max(1 - step / (spread + 1e-12)))


def _flatness(ranks: NDArray[np.float64]) -> NDArray[np.float64]:
    """Each quantity's chi-square p-value, corrected for their number."""
    counts = ((ranks * BINS).astype(int)[..., None] == np.arange(BINS)).sum(axis=0)
    expected = len(ranks) / BINS
    return ranks.shape[1] * chdtrc(BINS - 1, ((counts - expected) ** 2 / expected).sum(axis=-1))
