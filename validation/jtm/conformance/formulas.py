"""The tasks that have one right answer: the log joint, the estimates and the update of the priors."""

from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import gammaln

from kensan.inputs.priors import PRIOR_NAMES
from kensan.validation.core.checks import Asking, Context, Dialogue
from kensan.validation.core.gaps import Gap, widest, widest_gap
from kensan.validation.core.results import Result, Verdict
from kensan.validation.jtm.conformance.fixtures import make_problem
from kensan.validation.jtm.conformance.reach.axes import Case, all_cases
from kensan.validation.jtm.conformance.reach.designs import Trial, simulate
from kensan.validation.jtm.conformance.reach.survey import Attempt, Survey, listed
from kensan.validation.jtm.conformance.subject import Abilities, Subject
from kensan.validation.jtm.mutants.formulas import FORMULA_MUTANTS
from kensan.validation.jtm.oracle import right_answer
from kensan.validation.protocol.messages import Declined, Request

TASKS = ("jtm.log_joint", "jtm.estimates", "jtm.update_priors")
#: Room for the usual series for lgamma and digamma, and six printed digits.
RELATIVE_TOLERANCE = 1e-5
#: In single precision a difference of digammas loses digits, and a long sum more.
SINGLE_TOLERANCE, SINGLE_MAX_TERMS, SINGLE_MAX_PRIOR = 2e-3, 50_000, 1000
#: Documents, the longest of them, topics, and the range of the priors. The first can be done by hand.
_SHAPES = (
    (2, 3, 2, (0.3, 2)),
    (3, 4, 3, (0.3, 2)),
    (1, 6, 4, (0.3, 2)),
    (4, 5, 1, (0.3, 2)),
    (9, 7, 4, (0.001, 0.05)),
    (6, 12, 5, (5, 60)),
    (3, 4, 21, (0.05, 1)),
    (30, 15, 6, (0.01, 1)),
    (4, 900, 2, (0.1, 3)),
    (5, 9, 3, (2e4, 1e5)),
)
_SINGLE_HINT = "These errors are within single precision, for which there is --precision float32."


def check_formula(task: str, subject: Subject, vectors: bool, context: Context) -> Dialogue:
    """Small random states first. If those are right, simulated ones along every axis."""
    single = context.relaxations.single
    answered, reasons = yield from _ask_small(task, subject, vectors, context)
    if not answered:
        return Result(Verdict.DECLINED, reasons[0])
    gaps = [_worst_gap(request, reply, right_answer(request), single) for request, reply in answered]
    if wrong := [(*pair, gap) for pair, gap in zip(answered, gaps, strict=True) if gap.excess > 1]:
        mistakes = tuple(
            mutant.description
            for mutant in FORMULA_MUTANTS
            if all(_worst_gap(r, reply, mutant.answer(r), single).excess <= 1 for r, reply in answered)
        )
        result = _failed(wrong, f"Wrong on {len(wrong)} of {len(answered)} small corpora.", single)
        return replace(
            result, mistakes=mistakes, where=f"{result.where} {_in_common(answered, gaps)}".strip()
        )

    cases = [case for case in all_cases(False) if bool(case.design.n_vectors) == vectors]
    kept = [case for case in cases if not single or _terms(case, subject) <= SINGLE_MAX_TERMS]
    survey = Survey(subject, context, partial(_pose, task, subject), partial(_judge, single))
    yield from survey.run(kept, share=0.05)
    unreached = survey.unreached() + ("large corpora, whose sums single precision cannot hold.",) * (
        kept != cases
    )
    if survey.wrong:
        summary = f"Right on small corpora, but wrong on {len(survey.wrong)} others ({listed(survey.wrong)})."
        judged: list[Any] = [(a.request, a.reply, a.finding) for a in survey.wrong if a.finding]
        result = _failed(judged, summary, single) if judged else Result(Verdict.FAIL, summary)
        size = yield from survey.locate()
        return replace(result, where=f"{result.where or ''} {size}".strip(), unreached=unreached)
    gaps += [attempt.finding for attempt in survey.answered if attempt.finding]
    summary = f"Right on {len(gaps)} corpora." + (
        f" Declined {len(reasons)} more: {reasons[0]}" if reasons else ""
    )
    detectable = f"{SINGLE_TOLERANCE if single else RELATIVE_TOLERANCE:g} relative"
    return Result(
        Verdict.PASS, summary, detectable=detectable, unreached=unreached, **widest(gaps).findings()
    )


def _ask_small(
    task: str, subject: Subject, vectors: bool, context: Context
) -> Asking[tuple[list[tuple[Request, Any]], list[str]]]:
    """Each state with separate priors, with gamma as beta, and with all equal: the first that is answered."""
    requests = formula_requests(task, subject.tags, vectors, context.rng)
    ties = [Abilities(), Abilities(own_gamma=False), Abilities(own_gamma=False, own_alpha=False)]
    offers = [[_tied(request, each) for request in requests] for each in ties[: 1 if vectors else 3]]
    replies = yield [request for offer in offers for request in offer]
    for i, offer in enumerate(offers):
        own = replies[i * len(offer) : (i + 1) * len(offer)]
        if answered := [pair for pair in zip(offer, own, strict=True) if not isinstance(pair[1], Declined)]:
            subject.abilities = ties[i]
            break
    return answered, [reply.reason for reply in own if isinstance(reply, Declined)]


def _tied(request: Request, abilities: Abilities) -> Request:
    return request | dict(
        zip(PRIOR_NAMES, abilities.tied(*(request[name] for name in PRIOR_NAMES)), strict=True)
    )


def formula_requests(task: str, tags: bool, vectors: bool, rng: np.random.Generator) -> list[Request]:
    """Random states, with empty documents, empty topics and unused types among them."""
    problems = []
    for n_documents, longest, n_topics, (low, high) in _SHAPES:
        n_types = (n_topics + 3, n_topics + 1)
        # The first document holds the last type, so that no table is empty and the sizes are as stated.
        words, labels = (
            [[n - 1, *rng.integers(n, size=most - 1).tolist()]]
            + [rng.integers(n, size=rng.integers(most + 1)).tolist() for _ in range(n_documents - 1)]
            for n, most in zip(n_types, (longest, 1 + longest // 3), strict=True)
        )
        sizes = (n_topics, *n_types) if vectors else (None,) * 3
        priors = [
            np.round(np.exp(rng.uniform(np.log(low), np.log(high), size)), 4).tolist() for size in sizes
        ]
        problems.append(make_problem(words, labels if tags else None, n_topics, tuple(priors)))
    requests = []
    for problem in problems:
        word_topics, tag_topics = (
            rng.integers(problem.n_topics, size=len(tokens)).tolist()
            for tokens in (problem.corpus.words, problem.corpus.tags)
        )
        requests.append(problem.request(task, word_topics=word_topics, tag_topics=tag_topics))
    if vectors and task == "jtm.update_priors":
        # The first component of alpha would double, past the upper bound.
        steep = make_problem([[0, 1, 0]], [[0]] if tags else None, 2, ([9e5, 9e5], [1.0, 2.0], [1.0]))
        requests.append(steep.request(task, word_topics=[0, 0, 0], tag_topics=[0] * tags))
    return requests


@cache
def _trial(case: Case, tags: bool, abilities: Abilities) -> Trial:
    """The same in every run, since a formula is right or wrong whatever the seed."""
    return simulate(case.design.suited_to(abilities), tags, abilities, np.random.default_rng(0))


def _terms(case: Case, subject: Subject) -> int:
    problem = _trial(case, subject.tags, subject.abilities).problem
    return max(len(problem.types), problem.n_cells)


def _pose(task: str, subject: Subject, case: Case) -> tuple[Trial, Request]:
    trial = _trial(case, subject.tags, subject.abilities)
    return trial, trial.problem.request(task, **trial.flat_topics)


def _judge(single: bool, attempt: Attempt[Gap]) -> None:
    right = right_answer(attempt.request, attempt.trial.problem)
    attempt.finding = _worst_gap(attempt.request, attempt.reply, right, single)
    attempt.wrong = attempt.finding.excess > 1


def tolerance(request: Request, name: str, right: NDArray[np.float64], single: bool = False) -> Any:
    if single and name in PRIOR_NAMES and np.max(request[name]) > SINGLE_MAX_PRIOR:
        return np.inf
    if name != "value":
        # An estimate may be printed with nine decimals, but a prior must not fall below its lower bound.
        return (SINGLE_TOLERANCE if single else RELATIVE_TOLERANCE) * abs(right) + 1e-9 * (
            name not in PRIOR_NAMES
        )
    # A log joint near 0 is still a sum of terms of size 1 or more, and single precision feels their sizes.
    n_topics, terms = request["n_topics"], 0.0
    shapes = (
        (len(request["words"]), n_topics),
        (n_topics, request["n_word_types"]),
        (n_topics, request["n_tag_types"]),
    )
    for prior, (rows, columns) in zip(PRIOR_NAMES, shapes, strict=True):
        a = np.broadcast_to(request[prior], columns)
        terms += rows * (abs(gammaln(a)).sum() + abs(gammaln(a.sum()))) if single and columns else 0
    return (
        RELATIVE_TOLERANCE * np.maximum(abs(right), 1)
        + (SINGLE_TOLERANCE / 20 * (terms + abs(right))) * single
    )


def _worst_gap(request: Request, reply: Any, right: dict[str, Any], single: bool) -> Gap:
    return widest(
        widest_gap(
            "log joint" if name == "value" else name,
            value,
            reply[name],
            tolerance(request, name, value, single),
        )
        for name, value in right.items()
        if name in reply
    )


def _failed(wrong: list[tuple[Request, Any, Gap]], summary: str, single: bool) -> Result:
    request, _, gap = wrong[0]
    fields = dict.fromkeys(each.label.partition("[")[0] for _, _, each in wrong)
    signs = {each.observed > each.expected for _, _, each in wrong}
    how = "off" if len(signs) > 1 else "too large" if signs.pop() else "too small"
    where = f"In {request['task']}, {how}: {', '.join(fields)}."
    rounding = not single and all(
        _worst_gap(r, reply, right_answer(r), True).excess <= 1 for r, reply, _ in wrong
    )
    hint = _SINGLE_HINT if rounding else None
    return Result(Verdict.FAIL, summary, request=request, where=where, hint=hint, **gap.findings())


def _in_common(answered: list[tuple[Request, Any]], gaps: list[Gap]) -> str:
    """What sets the corpora with wrong replies apart from the others, if anything does."""
    features = {
        "an empty document": lambda r: any(not w + t for w, t in zip(r["words"], r["tags"], strict=True)),
        "a document without words": lambda r: not all(r["words"]),
        "a document without tags": lambda r: not all(r["tags"]),
        "a topic without words": lambda r: len(set(r["word_topics"])) < r["n_topics"],
        "a word type that no document uses": lambda r: len(set().union(*r["words"])) < r["n_word_types"],
        "one topic": lambda r: r["n_topics"] == 1,
        "more than one topic": lambda r: r["n_topics"] > 1,
        "priors of 0.05 or less": lambda r: np.max(r["alpha"]) <= 0.05,
        "priors of 5 or more": lambda r: np.min(r["alpha"]) >= 5,
        "priors over 10,000": lambda r: np.min(r["alpha"]) > 1e4,
        "a document of 900 words": lambda r: max(map(len, r["words"])) >= 900,
    }
    wrong = [gap.excess > 1 for gap in gaps]
    fitting = [name for name, has in features.items() if [has(request) for request, _ in answered] == wrong]
    return (
        f"It is so on exactly the corpora with {' or '.join(fitting)}." if fitting and not all(wrong) else ""
    )
