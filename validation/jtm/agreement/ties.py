"""Ties the collapsed formulas and the enumeration to PyMC's own log density, with no sampling."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import logsumexp, softmax

from kensan.fast.jtm.state import State
from kensan.reference.jtm.collapsed import Parameters, counts, estimates, with_priors
from kensan.reference.jtm.enumeration import enumerate_posterior
from kensan.reference.jtm.new_documents import expected_theta
from kensan.validation.core.checks import Context
from kensan.validation.core.results import Result
from kensan.validation.jtm.agreement.values import compare_values
from kensan.validation.jtm.problem import Problem


class Tie:
    """The checks on one problem, which share its PyMC model."""

    def __init__(self, problem: Problem) -> None:
        self.corpus, self.n_topics, self.priors = problem.corpus, problem.n_topics, problem.priors

    def enumeration(self, context: Context) -> Result:
        exact = enumerate_posterior(self.corpus, self.n_topics, self.priors)
        states = zip(exact.word_topics, exact.tag_topics, strict=True)
        joint = np.array([self._collapse(z, y, context.rng)[0] for z, y in states])
        return compare_values(
            f"The enumerated posterior is PyMC's in all {len(joint)} states",
            {
                "log posterior": (np.log(exact.probabilities), joint - logsumexp(joint)),
                "log evidence": (exact.log_evidence, logsumexp(joint)),
            },
        )

    def summed_out(self, context: Context) -> Result:
        """sum over z, y of p(theta, phi, psi, z, y, W, X) = p(theta, phi, psi, W, X)."""
        from kensan.reference.jtm.models import marginal_model
        from kensan.reference.jtm.simulation import log_density

        marginal = log_density(marginal_model(self.corpus, self.n_topics, self.priors))
        exact = enumerate_posterior(self.corpus, self.n_topics, self.priors)
        point = self._any_parameters(context.rng)._asdict()
        states = zip(exact.word_topics, exact.tag_topics, strict=True)
        total = logsumexp([self._explicit(point | {"z": z, "y": y}) for z, y in states])
        return compare_values(
            "The model that NUTS samples is the explicit one with z and y summed out",
            {"log density": (marginal(point), total)},
        )

    def new_documents(self, context: Context) -> Result:
        """With phi and psi given, only theta is divided out of PyMC's density."""
        from scipy.stats import dirichlet

        point = self._any_parameters(context.rng)
        exact = enumerate_posterior(self.corpus, self.n_topics, self.priors)
        shapes = (
            counts(self.corpus, self.n_topics, exact.word_topics, exact.tag_topics)[0] + self.priors.alpha
        )
        joint = [
            self._explicit(point._asdict() | {"z": z, "y": y}) - sum(map(dirichlet.logpdf, point.theta, rows))
            for z, y, rows in zip(exact.word_topics, exact.tag_topics, shapes, strict=True)
        ]
        means = np.average(shapes / shapes.sum(axis=-1, keepdims=True), axis=0, weights=softmax(joint))
        return compare_values(
            "The enumerated theta of a new document is PyMC's, given phi and psi",
            {"theta": (expected_theta(self.corpus, self.priors.alpha, point.phi, point.psi), means)},
        )

    def fast_formulas(self, context: Context) -> Result:
        quantities: dict[str, tuple[ArrayLike, ArrayLike]] = {}
        for number in range(10):
            z, y = (
                context.rng.integers(self.n_topics, size=len(tokens))
                for tokens in (self.corpus.words, self.corpus.tags)
            )
            joint, means = self._collapse(z, y, context.rng)
            state = State(self.corpus, self.n_topics, self.priors, z, y)
            reference = estimates(self.corpus, self.n_topics, self.priors, z, y)
            quantities[f"log joint in state {number}"] = state.log_joint(), joint
            for name, mean in means.items():
                quantities[f"state {number}: {name}"] = getattr(state, name), mean
                quantities[f"state {number}: the reference's {name}"] = getattr(reference, name), mean
        return compare_values("The log joint and the estimates are PyMC's", quantities)

    @cached_property
    def _explicit(self) -> Callable[[dict], float]:
        from kensan.reference.jtm.models import explicit_model
        from kensan.reference.jtm.simulation import log_density

        return log_density(explicit_model(self.corpus, self.n_topics, self.priors))

    def _collapse(self, z: NDArray, y: NDArray, rng: np.random.Generator) -> tuple[float, dict[str, NDArray]]:
        """PyMC's log p(W, X, Z, Y), and the means of the parameters given Z and Y. By Bayes' rule::

            p(W, X, Z, Y) = p(theta, phi, psi, W, X, Z, Y) / p(theta, phi, psi | W, X, Z, Y)

        at any theta, phi and psi. The divisor is taken to be a Dirichlet for each row; were that wrong, the
        ratio would change with the random point at which it is taken.
        """
        from scipy.stats import dirichlet

        point = self._any_parameters(rng)._asdict()
        joint, means = self._explicit(point | {"z": z, "y": y}), {}
        tables = with_priors(counts(self.corpus, self.n_topics, z, y), self.priors)
        for (name, rows), (table, prior) in zip(point.items(), tables, strict=True):
            if table.any():
                joint -= sum(map(dirichlet.logpdf, rows, table + prior))
                means[name] = np.array([dirichlet.mean(row) for row in table + prior])
        return joint, means

    def _any_parameters(self, rng: np.random.Generator) -> Parameters:
        return Parameters(
            rng.dirichlet(np.ones(self.n_topics), self.corpus.n_documents),
            rng.dirichlet(np.ones(self.corpus.words.n_types), self.n_topics),
            rng.dirichlet(np.ones(self.corpus.tags.n_types), self.n_topics),
        )
