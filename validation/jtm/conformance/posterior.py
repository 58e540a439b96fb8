"""The main check: a sampler's chains against the exact posterior of tiny corpora, in stages."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache

import numpy as np

from kensan.inputs.priors import PRIOR_NAMES
from kensan.validation.core.batch_means import BATCHES, JointTest
from kensan.validation.core.checks import Asking, Context, Dialogue
from kensan.validation.core.results import Result, Verdict
from kensan.validation.jtm.conformance.chains import Chain, observe
from kensan.validation.jtm.conformance.factors import Sample, faulty_factor
from kensan.validation.jtm.conformance.fixtures import Fixture
from kensan.validation.jtm.conformance.forms import ImpossibleDrawError
from kensan.validation.jtm.conformance.quantities import SLOPES
from kensan.validation.jtm.conformance.states import state_space
from kensan.validation.jtm.conformance.subject import Abilities, Subject
from kensan.validation.jtm.problem import Problem
from kensan.validation.protocol.messages import Declined, Request

FIRST_DRAWS = 2048
#: In sd. Only a thorough run sees so small a bias.
FAINT = 0.015
#: A fixture with fewer sweeps than this gets more if the sampler proves slow.
SHORT_RUN = 50_000
#: The share of the level that a stage before the last may spend.
EARLY_SHARE = 1e-6
#: One part of the state never moves while another moves this often: that is no mere slowness.
PLENTY_OF_MOVES = 1000
#: Draws of the parameters are ten times as long to write, and each says more.
MAX_PARAMETER_DRAWS = 2**17
#: Of a run's time, what one stage may take.
SHARE_OF_TIME = 0.4
_UNEVEN_LABELS = "Some topic numbers are favoured over others, so look at the draw from the weights."


def check_posterior(
    subject: Subject, chains: dict[Fixture, Chain], fixtures: Sequence[Fixture], context: Context
) -> Dialogue:
    """A short stage that ends gross mistakes, a long one and, in a thorough run, a far longer one.

    `chains` is shared among the checks of one run, so that a diagnosis rests on all that they have seen.
    """
    yield from subject.meet(context.rng)
    fixtures = [_suited(fixture, subject.abilities) for fixture in fixtures]
    unreached = list(subject.abilities.unreached())
    last_stage = 1 + context.thorough
    for stage in range(last_stage + 1):
        shortening = _shortening([chains[f] for f in fixtures], stage, subject, context) if stage else 1
        requests = {f: _request(f, stage, chains.get(f), shortening, context.rng) for f in fixtures}
        replies = yield list(requests.values())
        declined = {
            f: reply for f, reply in zip(fixtures, replies, strict=True) if isinstance(reply, Declined)
        }
        if len(declined) == len(fixtures):
            return Result(Verdict.DECLINED, declined[fixtures[0]].reason)
        unreached += [f"the {f.name} corpus: declined ({reply.reason})." for f, reply in declined.items()]
        for (fixture, request), reply in zip(requests.items(), replies, strict=True):
            try:
                if not isinstance(reply, Declined):
                    chains[fixture] = observe(fixture, reply, context.rng)
            except ImpossibleDrawError as error:
                return Result(Verdict.FAIL, str(error), request=request)
        fixtures = [fixture for fixture in fixtures if fixture not in declined]
        own = [chains[fixture] for fixture in fixtures]
        share = 1 - last_stage * EARLY_SHARE if stage == last_stage else EARLY_SHARE
        result = _judge_movement(own, requests, stage > 0) or _judge_means(own, requests, context, share)
        if result.verdict is Verdict.FAIL:
            subject.wrong_when_tiny = True
            if stage == 0 and result.effect_size is not None:
                yield from _lengthen(own, chains, subject, context)
                own = [chains[fixture] for fixture in fixtures]
            return replace(_explained(result, own, chains, subject, context), unreached=tuple(unreached))
    subject.slow |= not all(chain.mixes() for chain in own)
    if shortening > 1:
        unreached.append(
            f"faint biases, as the chains were cut to 1/{shortening} to save time. Try a thorough run."
        )
    return replace(result, unreached=tuple(unreached))


def _lengthen(
    own: list[Chain], chains: dict[Fixture, Chain], subject: Subject, context: Context
) -> Asking[None]:
    """The verdict stands, but short chains do not tell one mistake from another that resembles it."""
    shortening = 2 * _shortening(own, 1, subject, context)
    replies = yield [_request(chain.fixture, 1, chain, shortening, context.rng) for chain in own]
    for chain, reply in zip(own, replies, strict=True):
        if not isinstance(reply, Declined):
            with suppress(ImpossibleDrawError):
                chains[chain.fixture] = observe(chain.fixture, reply, context.rng)


@cache
def _suited(fixture: Fixture, abilities: Abilities) -> Fixture:
    if abilities.own_alpha and abilities.own_gamma and not abilities.bags:
        return fixture
    request = fixture.problem.request("")
    request |= zip(PRIOR_NAMES, abilities.tied(*(request[name] for name in PRIOR_NAMES)), strict=True)
    if abilities.bags:
        request |= {side: list(map(sorted, request[side])) for side in ("words", "tags")}
    return replace(fixture, problem=Problem.from_request(request))


def _explained(
    result: Result, own: list[Chain], chains: dict[Fixture, Chain], subject: Subject, context: Context
) -> Result:
    # Imported here because it compiles the mutants.
    from kensan.validation.jtm.conformance.diagnosis import diagnose

    subject.mistakes = subject.mistakes or diagnose(list(chains.values()))
    if subject.mistakes or result.effect_size is None:
        return replace(result, mistakes=subject.mistakes, hint=None)
    if abs(result.effect_size) < FAINT:
        hint = "A bias this faint can come from a weak random generator, such as C's rand()."
        result = replace(result, summary=f"{result.summary} {hint}")
    # Each corpus on its own, at the whole level: this only says where.
    wrong = [c for c in own if c.usable() and JointTest(c.usable(), context.level).p_value < context.level]
    # Topics that are not used equally often show in no quantity that is free of their labels.
    labels = (result.quantity or "").startswith("tokens in topic")
    where = [_UNEVEN_LABELS if labels else faulty_factor(map(_visited, wrong or own), context.rng)]
    if len(wrong) == 1 < len(own):
        only = wrong[0].fixture
        where.append(f"It is seen only on the {only.name} corpus, of {only.problem.n_topics} topics.")
    return replace(result, mistakes=subject.mistakes, where=" ".join(filter(None, where)) or None)


def _visited(chain: Chain) -> Sample:
    seen, means = np.flatnonzero(chain.visits), chain.states
    draws = means.batch_size * BATCHES / max(1, np.median(means.autocorrelation_time))
    problem = chain.fixture.problem
    return Sample(problem, state_space(problem).topics[seen], draws * chain.visits[seen])


def _shortening(chains: Sequence[Chain], stage: int, subject: Subject, context: Context) -> int:
    """The factor by which a slow program's chains are cut. Those that mix slowly need all their length."""
    requests = [_request(chain.fixture, stage, chain, 1, np.random.default_rng(0)) for chain in chains]
    seconds = subject.pace.seconds_for(requests, context.rounds) / (SHARE_OF_TIME * subject.pace.budget)
    return next(n for n in (1, 2, 4, 8) if seconds <= n or n == 8) if all(c.mixes() for c in chains) else 1


def _request(
    fixture: Fixture, stage: int, before: Chain | None, shortening: int, rng: np.random.Generator
) -> Request:
    if before is None:
        return fixture.problem.sample_request(rng, burn_in=500, draws=FIRST_DRAWS, thin=3)
    thin = 5 if before.of_parameters else 2
    draws = (fixture.sweeps if stage == 1 else fixture.thorough_sweeps) // thin
    draws = max(draws // shortening, min(draws, 2 * FIRST_DRAWS)) // BATCHES * BATCHES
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
    where = "The new topic is not stored, or is the likeliest one, or sweeps reuse their random numbers."
    if most:
        summary = f"Part of the state is never redrawn: {part} did not change in {sweeps}."
        where = f"Never redrawn there: {', '.join(name for name in chain.moves if name in chain.stuck)}."
    return Result(Verdict.FAIL, summary, f"changes of {part}", observed=0, request=request, where=where)


def _judge_means(
    chains: Sequence[Chain], requests: dict[Fixture, Request], context: Context, share: float
) -> Result:
    level, slack = context.level, context.relaxations.tolerate
    slow = [chain for chain in chains if not chain.mixes()]
    # A slow chain cannot pass, but in longer batches it can still be shown wrong.
    merges = {chain: 4 if chain in slow else 1 for chain in chains}
    groups = [(chain, means) for chain, n in merges.items() if chain.mixes(n) for means in chain.usable(n)]
    if not groups:
        return _too_slow(slow[0], requests)
    test = JointTest([means for _, means in groups], level * share, slack)
    p_value = min(1.0, test.p_value / share)
    if p_value < level:
        shown = _clearest(test)
        request = requests[groups[test.group[shown]][0].fixture]
        summary = "The draws do not follow the exact posterior."
        fields = test.findings(shown)
        return Result(Verdict.FAIL, summary, p_value=p_value, request=request, hint=test.hint(), **fields)
    if slow:
        return _too_slow(slow[0], requests)
    if test.undecided is not None:
        summary = f"The draws are biased, and the run is too short to show that it is by under {slack:g} sd."
        return Result(Verdict.INCONCLUSIVE, summary, **test.findings(test.undecided))
    summary = f"{len(test.names)} quantities on {len(chains)} corpora match the exact posterior"
    summary += f" to within {slack:g} sd." if slack else f".{_prior_errors(test)}"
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
