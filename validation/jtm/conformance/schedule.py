"""That a sampler heeds `seed`, `burn_in` and `thin`. No long chain would show that it does not."""

import numpy as np

from kensan.validation.core.checks import Context, Dialogue
from kensan.validation.core.results import Result, Verdict
from kensan.validation.jtm.conformance.fixtures import make_problem
from kensan.validation.jtm.conformance.forms import Draws, ImpossibleDrawError, counts_of
from kensan.validation.jtm.conformance.subject import Subject
from kensan.validation.jtm.problem import Problem
from kensan.validation.protocol.messages import Declined

N_DOCUMENTS, LENGTH, N_TOPICS, ALPHA, SWEEPS = 160, 30, 3, 0.2, 36
#: In standard errors from the posterior. A chain that is near after fewer sweeps cannot be far after more.
NEAR, FAR = 3.0, 9.0


def check_schedule(subject: Subject, context: Context) -> Dialogue:
    """With one type, each document is an urn of its own, whose tokens take some sweeps to gather."""
    yield from subject.meet(context.rng)
    tags = [[0]] * N_DOCUMENTS if subject.tags else None
    problem = make_problem([[0] * LENGTH] * N_DOCUMENTS, tags, N_TOPICS, (ALPHA,) * 3)
    schedules = {"draws": (1, SWEEPS, 1), "burn_in": (SWEEPS + 2, 1, 1), "thin": (1, 2, SWEEPS)}
    schedules |= {"one seed": (1, 2, 1), "another": (1, 2, 1)}
    requests = {name: problem.sample_request(context.rng, *each) for name, each in schedules.items()}
    replies = dict(zip(requests, (yield list(requests.values())), strict=True))
    draws = {name: reply for name, reply in replies.items() if not isinstance(reply, Declined)}
    for reply in replies.values():
        if isinstance(reply, Declined):
            return Result(Verdict.DECLINED, reply.reason)
    try:
        distances = {name: _distance(problem, reply, context.rng) for name, reply in draws.items()}
    except ImpossibleDrawError as error:
        return Result(Verdict.FAIL, str(error), request=requests["draws"])
    moved = any((each[0] != each[1]).any() for each in draws["one seed"].values())
    if moved and all(
        np.array_equal(each, draws["another"][name]) for name, each in draws["one seed"].items()
    ):
        summary = "Two seeds give the very same draws."
        return Result(Verdict.FAIL, summary, request=requests["another"], where="The seed is not used.")
    for name in ("burn_in", "thin"):
        if distances["draws"] < NEAR and distances[name] > FAR:
            summary = f"The chain settles within {SWEEPS} draws, but not in more sweeps of {name}."
            return Result(Verdict.FAIL, summary, request=requests[name], where=f"{name} is not carried out.")
    return Result(Verdict.PASS, "Nothing shows that seed, burn_in or thin is ignored.")


def _distance(problem: Problem, draws: Draws, rng: np.random.Generator) -> float:
    """Of the last draw's pairs of tokens that share a document and a topic, from their exact mean."""
    table = counts_of(problem, {name: each[-1:] for name, each in draws.items()}, rng).doc_topic[0]
    length = table[0].sum()
    exact = rng.multinomial(length, rng.dirichlet(np.full(N_TOPICS, ALPHA), 20_000))
    pairs, exact_pairs = ((counts**2).sum(axis=1) for counts in (table, exact))
    return abs(pairs.mean() - exact_pairs.mean()) / exact_pairs.std() * np.sqrt(N_DOCUMENTS)
