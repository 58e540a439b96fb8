"""The quantities whose means are compared with the exact posterior's."""

from functools import cache
from itertools import combinations

import numpy as np
from numpy.typing import NDArray
from scipy.special import digamma, poch

from kensan.inputs.priors import PRIOR_NAMES, Concentration
from kensan.reference.jtm.collapsed import Counts, Parameters, log_joint_of_counts, with_priors
from kensan.validation.jtm.conformance.forms import token_names
from kensan.validation.jtm.conformance.states import StateSpace
from kensan.validation.jtm.problem import Problem

type Values = dict[str, NDArray[np.float64]]

#: Of all statistics, the slope of the log joint in a prior shows an error in that prior soonest.
SLOPES = {name: f"slope of the log joint in log {name}" for name in PRIOR_NAMES}
#: Half shows small components and stays bounded, unlike the logarithm; two shows large ones.
POWERS = (0.5, 2.0)


class StateQuantities:
    """A table of states by quantities, with each one's exact mean, sd and skewness."""

    def __init__(self, space: StateSpace) -> None:
        values = count_quantities(space.problem, space.counts) | _token_quantities(space)
        values = {name: value for name, value in values.items() if np.ptp(value) > 1e-9}
        self.names = tuple(values)
        self.table = np.column_stack(list(values.values()))
        self.mean = space.probabilities @ self.table
        centred = self.table - self.mean
        self.sd = np.sqrt(space.probabilities @ centred**2)
        standard = centred / self.sd
        self.skewness = space.probabilities @ (standard * standard * standard)
        variances, axes = np.linalg.eigh(standard.T * space.probabilities @ standard)
        #: Makes standardised quantities uncorrelated, and drops the axes along which they barely vary.
        self.whitening = axes[:, variances > 1e-2] / np.sqrt(variances[variances > 1e-2])


state_quantities = cache(StateQuantities)


def count_quantities(problem: Problem, tables: Counts) -> Values:
    """Targeted statistics, all free of topic labels."""
    words, tags = tables.topic_word.sum(axis=-1), tables.topic_tag.sum(axis=-1)
    slopes = (_slope(*pair) for pair in with_priors(tables, problem.priors))
    return {
        "log joint": log_joint_of_counts(tables, problem.priors),
        **dict(zip(SLOPES.values(), slopes, strict=True)),
        "pairs of words in one topic": (words * (words - 1) / 2).sum(axis=-1),
        "pairs of tags in one topic": (tags * (tags - 1) / 2).sum(axis=-1),
        "word-tag pairs in one topic": (words * tags).sum(axis=-1, dtype=np.float64),
        "topics in use": (words + tags > 0).sum(axis=-1, dtype=np.float64),
    }


def parameter_quantities(parameters: Parameters, power: float) -> Values:
    """Sums of powers of theta, phi and psi, given those powers: in all, by document and by type."""
    values = {}
    for name, table, topic_axis in zip(Parameters._fields, parameters, (2, 1, 1), strict=True):
        sums, unit = table.sum(axis=topic_axis), "document" if name == "theta" else "type"
        if sums.size:
            values[f"sum of {name}^{power:g}"] = sums.sum(axis=1)
            values |= {f"sum of {name}^{power:g} for {unit} {i}": part for i, part in enumerate(sums.T)}
    return values


@cache
def expected_parameter_quantities(space: StateSpace) -> NDArray[np.float64]:
    """Given the counts each row is Dirichlet(c), so E[x_i^s] = G(c_i + s) G(C) / (G(c_i) G(C + s))."""
    rows = [table + np.asarray(prior) for table, prior in with_priors(space.counts, space.problem.priors)]
    means = []
    for power in POWERS:
        moments = Parameters(*(poch(c, power) / poch(c.sum(axis=-1, keepdims=True), power) for c in rows))
        means += [space.probabilities @ value for value in parameter_quantities(moments, power).values()]
    return np.array(means)


def _token_quantities(space: StateSpace) -> Values:
    names, topics = token_names(space.problem), space.topics.T
    events = {
        f"P({names[i]} and {names[j]} share a topic)": topics[i] == topics[j]
        for i, j in combinations(range(len(names)), 2)
    }
    for k in range(space.problem.n_topics * space.labelled):
        events |= {
            f"P({name} is in topic {k})": topic == k for name, topic in zip(names, topics, strict=True)
        }
    return {name: event.astype(np.float64) for name, event in events.items()}


def _slope(table: NDArray[np.int64], prior: Concentration) -> NDArray[np.float64]:
    if not table.size:
        return np.zeros(table.shape[:-2])
    a = np.broadcast_to(prior, table.shape[-1])
    cells = a * (digamma(table + a) - digamma(a))
    rows = a.sum() * (digamma(table.sum(axis=-1) + a.sum()) - digamma(a.sum()))
    return cells.sum(axis=(-2, -1)) - rows.sum(axis=-1)
