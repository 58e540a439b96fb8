"""Right samplers that keep theta, phi and psi: the uncollapsed Gibbs samplers, and NUTS."""

from typing import Any

import numpy as np

from kensan.fast.compiled.jit import jit
from kensan.inputs.parameters import Array
from kensan.reference.jtm.collapsed import Parameters
from kensan.validation.jtm.mutants.gibbs import Sampler, Schedule
from kensan.validation.jtm.problem import Problem
from kensan.validation.protocol.messages import Request

#: In the logarithms of gamma variables, whose scale is near 1 on the checks' corpora.
NUTS_STEP, NUTS_DEPTH, NUTS_MAX_TOKENS = 0.25, 7, 100

#: Each entry's prior, each row's start, and by token and topic the places in theta and in phi or psi.
type _Model = tuple[Array, ...]


class _Layout:
    """theta, phi and psi end to end in one vector, each of their rows a run of it."""

    def __init__(self, request: Request) -> None:
        problem = Problem.from_request(request)
        self.sampler = s = Sampler.of(problem)
        n_topics, (beta, gamma) = len(s.alpha), np.split(s.type_prior, [s.n_word_types])
        self.shapes = [(problem.corpus.n_documents, n_topics), (n_topics, len(beta)), (n_topics, len(gamma))]
        self.ends = np.cumsum([rows * columns for rows, columns in self.shapes])
        theta, phi, psi = self.split(np.arange(self.ends[-1])).values()
        priors = zip((s.alpha, beta, gamma), self.shapes, strict=True)
        self.model = (
            np.concatenate([np.tile(prior, rows) for prior, (rows, _) in priors]),
            np.cumsum([0, *(columns for rows, columns in self.shapes for _ in range(rows))]),
            theta[s.documents],
            np.ascontiguousarray(np.hstack([phi, psi]).T[s.types]),
        )
        self.schedule = s.schedule(request)

    def split(self, vectors: Array) -> dict[str, Array]:
        parts = zip(Parameters._fields, np.split(vectors, self.ends[:-1], axis=-1), self.shapes, strict=True)
        return {name: part.reshape(*vectors.shape[:-1], *shape) for name, part, shape in parts}


def sample_gibbs(collapse_theta: bool, request: Request) -> dict[str, Any]:
    layout = _Layout(request)
    return layout.sampler.reply(request, _gibbs(layout.model, layout.schedule, collapse_theta, False)[0])


def sample_parameters(request: Request) -> dict[str, Any]:
    layout = _Layout(request)
    return layout.split(_gibbs(layout.model, layout.schedule, False, True)[1])


def sample_nuts(request: Request) -> dict[str, Any]:
    if sum(map(len, request["words"] + request["tags"])) > NUTS_MAX_TOKENS:
        return {"unsupported": "its fixed step suits only tiny corpora"}
    layout = _Layout(request)
    return layout.split(_nuts(layout.model, layout.schedule))


@jit(cache=True)
def _normalise(values: Array, rows: Array) -> None:
    for row in range(len(rows) - 1):
        total = values[rows[row] : rows[row + 1]].sum()
        for j in range(rows[row], rows[row + 1]):
            values[j] /= total


@jit(cache=True)
def _gibbs(model: _Model, schedule: Schedule, collapse_theta: bool, keep_values: bool) -> tuple[Array, Array]:
    """Draw the parameters given the assignments, then the assignments given the parameters."""
    (prior, rows, theta_at, phi_at), (rng, topics, burn_in, n_draws, thin) = model, schedule
    n_tokens, n_topics = theta_at.shape
    shape = prior.copy()
    for i in range(n_tokens):
        k = topics[i]
        shape[theta_at[i, k]] += 1
        shape[phi_at[i, k]] += 1
    values, cumulative = np.empty(len(prior)), np.empty(n_topics)
    theta = shape if collapse_theta else values
    kept_topics = np.empty((n_draws, n_tokens), np.int32)
    kept_values = np.empty((n_draws, len(prior) * keep_values))
    for sweep in range(-burn_in, n_draws * thin):
        for j in range(len(prior)):
            values[j] = max(rng.standard_gamma(shape[j]), 1e-150)
        _normalise(values, rows)
        for i in range(n_tokens):
            shape[theta_at[i, topics[i]]] -= 1
            shape[phi_at[i, topics[i]]] -= 1
            mass = 0.0
            for k in range(n_topics):
                mass = cumulative[k] = mass + theta[theta_at[i, k]] * values[phi_at[i, k]]
            k = topics[i] = int(np.searchsorted(cumulative, rng.random() * mass))
            shape[theta_at[i, k]] += 1
            shape[phi_at[i, k]] += 1
        if sweep >= 0 and (sweep + 1) % thin == 0:
            for i in range(n_tokens):
                kept_topics[sweep // thin, i] = topics[i]
            for j in range(kept_values.shape[1]):
                kept_values[sweep // thin, j] = values[j]
    return kept_topics, kept_values


@jit(cache=True, fastmath=True)
def _log_density(x: Array, slope: Array, values: Array, model: _Model, expected: Array) -> float:
    """Each row is exp(x) normalised, with exp(x) ~ Gamma(prior). Fills in `slope` and `values`."""
    prior, rows, theta_at, phi_at = model
    density = 0.0
    for j in range(len(x)):
        values[j] = np.exp(x[j])
        density += prior[j] * x[j] - values[j]
        slope[j], expected[j] = prior[j] - values[j], 0.0
    _normalise(values, rows)
    for i in range(len(theta_at)):
        mass = 0.0
        for k in range(theta_at.shape[1]):
            mass += values[theta_at[i, k]] * values[phi_at[i, k]]
        density += np.log(mass)
        for k in range(theta_at.shape[1]):
            share = values[theta_at[i, k]] * values[phi_at[i, k]] / mass
            expected[theta_at[i, k]] += share
            expected[phi_at[i, k]] += share
    for row in range(len(rows) - 1):
        total = expected[rows[row] : rows[row + 1]].sum()
        for j in range(rows[row], rows[row + 1]):
            slope[j] += expected[j] - total * values[j]
    return density


@jit(cache=True, fastmath=True)
def _turns(x: Array, momentum: Array, first: int, last: int) -> bool:
    at_first = at_last = 0.0
    for j in range(x.shape[1]):
        at_first += (x[last, j] - x[first, j]) * momentum[first, j]
        at_last += (x[last, j] - x[first, j]) * momentum[last, j]
    return at_first < 0 or at_last < 0


@jit(cache=True)
def _nuts(model: _Model, schedule: Schedule) -> Array:
    """Double a trajectory either way until it turns, then draw one of its points by density."""
    rng, _, burn_in, n_draws, thin = schedule
    size, start = len(model[0]), 2**NUTS_DEPTH
    x, momentum = np.zeros((2 * start, size)), np.zeros((2 * start, size))
    slope, energy = np.zeros((2 * start, size)), np.zeros(2 * start)
    draws, chosen, counts = np.empty((n_draws, size)), start, np.empty(size)
    for sweep in range(-burn_in, n_draws * thin + 1):
        values = draws[min(max(sweep - 1, 0) // thin, n_draws - 1)]
        for j in range(size):
            x[start, j], momentum[start, j] = x[chosen, j], rng.standard_normal()
        density = _log_density(x[start], slope[start], values, model, counts)
        energy[start] = (momentum[start] ** 2).sum() / 2 - density
        scratch, first, last, valid = np.empty(size), start, start, True
        for depth in range(NUTS_DEPTH):
            way = 1 if rng.random() < 0.5 else -1
            at, step = last if way > 0 else first, way * NUTS_STEP
            for n in range(1, 2**depth + 1):
                at += way
                for j in range(size):
                    momentum[at, j] = momentum[at - way, j] + step / 2 * slope[at - way, j]
                    x[at, j] = x[at - way, j] + step * momentum[at, j]
                energy[at] = -_log_density(x[at], slope[at], scratch, model, counts)
                for j in range(size):
                    momentum[at, j] += step / 2 * slope[at, j]
                    energy[at] += momentum[at, j] ** 2 / 2
                valid, span = energy[at] < energy[start] + 100, 2
                while valid and n % span == 0:
                    other = at - way * (span - 1)
                    valid, span = not _turns(x, momentum, min(at, other), max(at, other)), 2 * span
                if not valid:
                    break
            if not valid:
                break
            first, last = min(first, at), max(last, at)
            if _turns(x, momentum, first, last):
                break
        cumulative = np.cumsum(np.exp(energy[start] - energy[first : last + 1]))
        chosen = first + np.searchsorted(cumulative, rng.random() * cumulative[-1])
    return draws
