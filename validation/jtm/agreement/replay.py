"""Checks at full size, where nothing can be enumerated and no chain need have converged.

Given the order of the turns and the masses, the reference can follow a sweep with counts of its own, and so
knows the distribution p that each draw should have had. Take any score f of the topics between 0 and 1, such
as "is the token's old topic". The residual r = f(the topic drawn) - sum_k p(k) f(k) has mean zero whatever
came before. So for any stake s, the product of 1 + s r over the draws has expectation 1, and exceeds 1 / e at
most a share e of the time. A dozen scores and each topic are tested in this way. The masses are tested too,
and the dependence between draws at every distance.
"""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy.fft import irfft, next_fast_len, rfft
from scipy.special import betainc

from kensan.fast.jtm.state import State, Sweep
from kensan.inputs.parameters import Array
from kensan.reference.jtm.collapsed import counts, log_joint
from kensan.validation.core.checks import Context
from kensan.validation.core.results import Result, Verdict
from kensan.validation.jtm.adapter import draw_seed, finished, fitted, fixed_model
from kensan.validation.jtm.agreement.residuals import FEATURES, log_evidence_of_bias, walk
from kensan.validation.jtm.agreement.values import compare_values
from kensan.validation.jtm.problem import Problem

_WARM_UP_SWEEPS = 10
_MAX_SWEEPS = 200


class _Finding(NamedTuple):
    quantity: str
    #: The log of a bound on its p-value.
    log_p: float
    #: The bias of one draw, in its standard deviations, and the number of draws.
    effect: float
    draws: int


def replay(problem: Problem, options: dict[str, Any], draws: int, context: Context) -> Result:
    """Replay whole sweeps, made with these options, until `draws` draws have been tested."""
    corpus, n_topics, priors = problem.parts
    state = fitted(fixed_model(n_topics, priors), corpus, _WARM_UP_SWEEPS, context.rng, **options).state
    n_sweeps = min(math.ceil(draws / (len(corpus.words) + len(corpus.tags))), _MAX_SWEEPS)
    return replay_from([(state, options)], n_sweeps, context)


def replay_from(starts: list[tuple[State, dict[str, Any]]], n_sweeps: int, context: Context) -> Result:
    """Sweep from each state with its options, and pool the evidence of all the draws."""
    n_topics, n_draws = max(state.n_topics for state, _ in starts), 0
    sides = {"words": _SideRecord("words", n_topics), "tags": _SideRecord("tags", n_topics)}
    for state, options in starts:
        for _ in range(n_sweeps):
            sweep = state.sweep(draw_seed(context.rng), **options)
            if not _visits_every_token_once(sweep):
                return Result(Verdict.FAIL, "A sweep did not redraw every token exactly once.")
            _follow(state, sweep, sides, context.rng)
            state = sweep.state
        n_draws += n_sweeps * (len(state.word_topics) + len(state.tag_topics))

    findings = [finding for side in sides.values() for finding in side.findings()]
    worst = min(findings, key=lambda finding: finding.log_p)
    p_value = float(min(1.0, len(findings) * np.exp(worst.log_p)))
    tested = f"{n_draws:,} draws among up to {n_topics} topics"
    found: dict[str, Any] = {"quantity": worst.quantity, "effect_size": worst.effect, "p_value": p_value}
    if p_value < context.level:
        summary = f"In {tested}, the conditional was not followed: {worst.quantity}."
        return Result(Verdict.FAIL, summary, **found)
    # A sum of n residuals fails at about sqrt(2 log(tests / level)) sd, with some thirty stakes a test.
    critical = np.sqrt(2 * np.log(30 * len(findings) / context.level))
    found["detectable"] = f"{(critical + 1.645) / np.sqrt(min(each.draws for each in findings)):.2g} sd"
    return Result(Verdict.PASS, f"{tested} follow the reference's conditional.", **found)


class _SideRecord:
    """What the draws of the words, or of the tags, have shown so far."""

    def __init__(self, name: str, n_topics: int) -> None:
        self.name, self.n_topics = name, n_topics
        self.sums = np.zeros((2, len(FEATURES) + n_topics))
        #: Where each draw fell in its distribution: independent and uniform, if all is well.
        self.quantiles: list[Array] = []
        self.mass_quantiles: list[Array] = []

    def findings(self) -> Iterator[_Finding]:
        if not self.quantiles:
            return
        signs = np.sign(np.concatenate(self.quantiles) - 0.5)
        n = len(signs)
        names = [*FEATURES, *(f"topic {k}" for k in range(self.n_topics))]
        yield from self._biases(names, self.sums, n)

        if n > 1:  # At each lag, the products of the signs are fair coins: Hoeffding's inequality applies.
            size = next_fast_len(2 * n, real=True)
            products, pairs = irfft(abs(rfft(signs, size)) ** 2, size)[1:n], np.arange(n - 1, 0, -1)
            lag = int(np.argmax(products**2 / pairs))
            log_p = np.log(2 * n) - products[lag] ** 2 / (2 * pairs[lag])
            quantity = f"{self.name}: dependence between draws {lag + 1:,} apart"
            yield _Finding(quantity, log_p, abs(products[lag]) / pairs[lag], n)

        if len(masses := np.concatenate(self.mass_quantiles)):
            residuals = np.array([2 * masses - 1, 4 * abs(masses - 0.5) - 1])
            sums = np.array([residuals.sum(axis=1), (residuals**2).sum(axis=1)])
            for finding in self._biases(["the masses' mean", "the masses' spread"], sums, len(masses)):
                yield finding._replace(draws=n)

    def _biases(self, names: list[str], sums: Array, n: int) -> Iterator[_Finding]:
        effects = abs(sums[0]) / np.sqrt(n * np.maximum(sums[1], 1))  # a topic never drawn shows no spread
        for name, evidence, effect in zip(names, log_evidence_of_bias(sums), effects, strict=True):
            yield _Finding(f"{self.name}: {name}", -evidence, float(effect), n)


def _visits_every_token_once(sweep: Sweep) -> bool:
    for side in ("words", "tags"):
        visited = np.concatenate([[], *(played.order for played in sweep.rounds if played.side == side)])
        if not np.array_equal(np.sort(visited), np.arange(len(getattr(sweep.state.corpus, side)))):
            return False
    return True


def _follow(before: State, sweep: Sweep, records: dict[str, _SideRecord], rng: np.random.Generator) -> None:
    """Take the rounds in turn, with counts of our own."""
    corpus, n_topics, priors = before.corpus, before.n_topics, before.priors
    doc_topic, topic_word, topic_tag = counts(corpus, n_topics, before.word_topics, before.tag_topics)
    alpha = np.full(n_topics, priors.alpha)
    for name, tokens, table, prior, old, new in (
        ("words", corpus.words, topic_word, priors.beta, before.word_topics, sweep.state.word_topics),
        ("tags", corpus.tags, topic_tag, priors.gamma, before.tag_topics, sweep.state.tag_topics),
    ):
        moves = tokens.documents, tokens.ids.astype(np.int64), old.astype(np.int64), new.astype(np.int64)
        beta, by_type, record = np.full(tokens.n_types, prior), np.ascontiguousarray(table.T), records[name]
        own_kind = np.bincount(moves[0] * n_topics + moves[2], minlength=doc_topic.size)
        other_kind = doc_topic - own_kind.reshape(doc_topic.shape)
        for played in (played for played in sweep.rounds if played.side == name):
            blocks = [played.type_blocks == block for block in range(played.masses.shape[1])]
            by_block, beta_totals = (np.array([of[b].sum(0) for b in blocks]) for of in (by_type, beta))
            record.mass_quantiles.append(_stick_quantiles(played.masses.T, by_block + beta_totals[:, None]))
            turns = played.order, played.type_blocks, played.masses.T.copy()
            tables, shapes = (doc_topic, by_type, by_block), (alpha, beta, beta_totals)
            probability, below = walk(turns, moves, tables, other_kind, shapes, record.sums)
            record.quantiles.append(below + probability * rng.random(len(below)))


def _stick_quantiles(masses: Array, shapes: Array) -> Array:
    """Under Dirichlet(shapes), the share of each block in what is left is an independent Beta variable."""
    left, later_shapes = np.cumsum(masses[::-1], axis=0)[:0:-1], np.cumsum(shapes[::-1], axis=0)[-2::-1]
    testable = (shapes[:-1] >= 1) & (later_shapes >= 1)  # smaller shapes give shares that round to 0 or 1
    return betainc(shapes[:-1][testable], later_shapes[testable], masses[:-1][testable] / left[testable])


def same_draws(problem: Problem, options: dict[str, Any], context: Context) -> Result:
    """The replayed sweep is a fit's sweep: neither threads nor tables kept between sweeps change a draw."""
    corpus, n_topics, priors = problem.parts
    model, seed = fixed_model(n_topics, priors), draw_seed(context.rng)
    unbroken = fitted(model, corpus, 4, seed, burn_in=0, **options)
    in_steps = fitted(model, corpus, 1, seed, burn_in=0, threads=2, **{"blocks": 1, **options})
    for sweeps in (2, 3, 4):
        in_steps = finished(in_steps.resume(sweeps, progress=False))
    z, y = unbroken.state.word_topics, unbroken.state.tag_topics
    return compare_values(
        "Sweeps on two threads from fresh tables give the draws of one unbroken run, and the right log joint",
        {
            "topic of word": (in_steps.state.word_topics, z),
            "topic of tag": (in_steps.state.tag_topics, y),
            "log joint on two threads": (in_steps.traces["log_joint"], unbroken.traces["log_joint"]),
            "log joint": (unbroken.traces["log_joint"][0, -1], log_joint(corpus, n_topics, priors, z, y)),
        },
    )
