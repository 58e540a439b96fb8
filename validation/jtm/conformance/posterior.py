"""The main check: a sampler's chains against the exact posterior of tiny corpora, in stages."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from kensan.validation.core.batch_means import BATCHES, JointTest
from kensan.validation.core.checks import Context, Dialogue
from kensan.validation.core.results import Result, Verdict
from kensan.validation.jtm.conformance.chains import Chain, Evidence, observe
from kensan.validation.jtm.conformance.fixtures import Fixture
from kensan.validation.jtm.conformance.forms import ImpossibleDrawError
from kensan.validation.jtm.conformance.quantities import SLOPES
from kensan.validation.protocol.messages import Declined, Request

FIRST_DRAWS = 2048
#: In sd. Only a thorough run sees so small a bias.
FAINT = 0.015
#: A fixture with fewer sweeps than this gets more if the sampler proves slow.
SHORT_RUN = 50_000
#: A stage before the last fails only on evidence so strong that it also tells the mistakes apart.
EARLY_SHARE = 1e-6
#: One part of the state never moves while another moves this often: that is no mere slowness.
PLENTY_OF_MOVES = 1000
#: Draws of the parameters are ten times as long to write, and each says more.
MAX_PARAMETER_DRAWS = 2**17


def check_posterior(fixtures: Sequence[Fixture], evidence: Evidence, context: Context) -> Dialogue:
    """A short stage that ends gross mistakes, a long one and, in a thorough run, a far longer one."""
    declined: dict[str, str] = {}
    last_stage = 1 + context.thorough
    for stage in range(last_stage + 1):
        requests = {fixture: _request(fixture, stage, evidence, context.rng) for fixture in fixtures}
        replies = yield list(requests.values())
        for (fixture, request), reply in zip(requests.items(), replies, strict=True):
            if isinstance(reply, Declined):
                declined[fixture.name] = reply.reason
                continue
            try:
                evidence.chains[fixture] = observe(fixture, reply, context.rng)
            except ImpossibleDrawError as error:
                return Result(Verdict.FAIL, str(error), request=request)
        fixtures = [fixture for fixture in fixtures if fixture.name not in declined]
        if not fixtures:
            return Result(Verdict.DECLINED, next(iter(declined.values())))
        own = [evidence.chains[fixture] for fixture in fixtures]
        share = 1 - last_stage * EARLY_SHARE if stage == last_stage else EARLY_SHARE
        result = _judge_movement(own, requests, stage > 0) or _judge_means(
            own, requests, context.level, share
        )
        if result.verdict is Verdict.FAIL:
            # Imported here because it runs the mutants, which load Numba.
            from kensan.validation.jtm.conformance.diagnosis import diagnose

            evidence.found_wrong = True
            evidence.mistakes = evidence.mistakes or diagnose(list(evidence.chains.values()))
            if not evidence.mistakes and abs(result.effect_size or 1) < FAINT:
                hint = "A bias this faint can come from a weak random generator, such as C's rand()."
                result = replace(result, summary=f"{result.summary} {hint}")
            return replace(result, mistakes=evidence.mistakes)
    notes = (f"Declined the {name} corpus: {reason}" for name, reason in declined.items())
    return replace(result, summary=" ".join([result.summary, *notes]))


def _request(fixture: Fixture, stage: int, evidence: Evidence, rng: np.random.Generator) -> Request:
    if stage == 0:
        return fixture.problem.sample_request(rng, burn_in=500, draws=FIRST_DRAWS, thin=3)
    before = evidence.chains[fixture]
    thin = 5 if before.of_parameters else 2
    draws = (fixture.sweeps if stage == 1 else fixture.thorough_sweeps) // thin // BATCHES * BATCHES
    draws = min(draws, MAX_PARAMETER_DRAWS) if before.of_parameters else draws
    if not before.mixes() and fixture.sweeps < SHORT_RUN:
        thin *= 4
    # As long as the longest batch that is ever used, and so many times the autocorrelation time.
    return fixture.problem.sample_request(rng, burn_in=draws * thin // 16, draws=draws, thin=thin)


def _judge_movement(
    chains: Sequence[Chain], requests: dict[Fixture, Request], long_run: bool
) -> Result | None:
    most = max(max(chain.moves.values()) for chain in chains)
    chain = max(chains, key=lambda chain: len(chain.stuck))
    if not chain.stuck or not (most >= PLENTY_OF_MOVES or (most == 0 and long_run)):
        return None
    request, part = requests[chain.fixture], min(chain.stuck, key=list(chain.moves).index)
    sweeps = f"{request['draws'] * request['thin']:,} sweeps of the {chain.fixture.name} corpus"
    summary = f"The chain is frozen: nothing changed in {sweeps}."
    if most:
        summary = f"Part of the state is never redrawn: {part} did not change in {sweeps}."
    return Result(Verdict.FAIL, summary, f"changes of {part}", observed=0, request=request)


def _judge_means(
    chains: Sequence[Chain], requests: dict[Fixture, Request], level: float, share: float
) -> Result:
    slow = [chain for chain in chains if not chain.mixes()]
    # A slow chain cannot pass, but in longer batches it can still be shown wrong.
    merges = {chain: 4 if chain in slow else 1 for chain in chains}
    groups = [(chain, means) for chain, n in merges.items() if chain.mixes(n) for means in chain.usable(n)]
    if not groups:
        return _too_slow(slow[0], requests)
    test = JointTest([means for _, means in groups], level * share)
    p_value = min(1.0, test.p_value / share)
    if p_value < level:
        shown = _clearest(test)
        request = requests[groups[test.group[shown]][0].fixture]
        summary = "The draws do not follow the exact posterior."
        return Result(Verdict.FAIL, summary, p_value=p_value, request=request, **test.findings(shown))
    if slow:
        return _too_slow(slow[0], requests)
    summary = f"{len(test.names)} quantities on {len(chains)} corpora match the exact posterior."
    summary += _prior_errors(test)
    return Result(Verdict.PASS, summary, p_value=p_value, detectable=test.reach(), **test.findings())


def _clearest(test: JointTest) -> int:
    """Of the quantities that fail, a plain probability is the easiest to check by hand."""
    failing = [i for i in test.ranking if abs(test.observed[i] - test.expected[i]) > test.tolerance[i]]
    return int(next((i for i in failing if test.names[i].startswith("P(")), test.worst))


def _prior_errors(test: JointTest) -> str:
    """A prior that is off by a fraction e moves the mean of its slope by e times the slope's variance."""
    errors = []
    for prior, slope in SLOPES.items():
        if columns := [i for i, name in enumerate(test.names) if name.startswith(slope)]:
            errors.append(f"{prior} off by {(test.detectable[columns] / test.sd[columns]).min():.1%}")
    return f" It would have caught {', '.join(errors)}."


def _too_slow(chain: Chain, requests: dict[Fixture, Request]) -> Result:
    request = requests[chain.fixture]
    summary = (
        f"The chain mixes too slowly to be judged in {request['draws'] * request['thin']:,} sweeps of the "
        f"{chain.fixture.name} corpus. Do more updates a sweep, or try a thorough run."
    )
    return Result(Verdict.INCONCLUSIVE, summary, request=request)
