from functools import cache

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
import pytest

from kensan.validation.model.density.simulation import Simulator
from kensan.validation.model.density.statement import Statement

Y = np.random.default_rng(0).normal(size=12)


def mixture():
    weights = pm.Dirichlet("weights", np.ones(3))
    variances = pm.InverseGamma("variances", 3, 2, shape=3)
    means = pm.Normal("means", 0, 3 * pt.sqrt(variances))
    z = pm.Categorical("z", weights, shape=12)
    pm.Normal("y", means[z], pt.sqrt(variances)[z], observed=Y)


def topics():
    theta = pm.Dirichlet("theta", np.full(3, 0.1), shape=(2, 3))
    phi = pm.Dirichlet("phi", np.full(4, 0.3), shape=(3, 4))
    z = pm.Categorical("z", theta[pm.Data("documents", [0, 0, 0, 1, 1])])
    pm.Categorical("w", phi[z], observed=[0, 1, 1, 3, 2])


def change_point():
    counts = pm.Data("counts", np.arange(20) // 4)
    change, rates = pm.DiscreteUniform("change", 1, 19), pm.Gamma("rates", 2, 1, shape=2)
    pm.Poisson("y", pt.switch(np.arange(20) < change, rates[0], rates[1]), observed=counts)


def spike_and_slab():
    x = pm.Data("x", Y.reshape(4, 3))
    chosen = pm.Bernoulli("chosen", pm.Beta("share", 0.2, 0.2), shape=3)
    sd = pm.Gamma("precision", 3, 2) ** -0.5
    pm.Normal("y", x @ (chosen * pm.Normal("slopes", 0, sd, shape=3)), sd, observed=Y[:4])


def constrained():
    ordered = pm.distributions.transforms.ordered
    cuts = pm.Normal("cuts", 0, 2, shape=2, transform=ordered, initval=np.array([-1.0, 1.0]))
    outer = pm.Uniform("outer", 0, 3)
    inner, effects = pm.Uniform("inner", 0, outer), pm.ZeroSumNormal("effects", shape=3)
    counts, number = pm.Multinomial("counts", 5, [0.2, 0.3, 0.5]), pm.Poisson("number", 30)
    pm.OrderedProbit("grades", eta=inner, cutpoints=cuts, observed=[0, 1, 2], compute_p=False)
    pm.StudentT("y", nu=4, mu=effects + counts, sigma=1, observed=Y[:3])
    pm.Binomial("seen", number, 0.4, observed=[9, 12])


def matrices():
    factor, *_ = pm.LKJCholeskyCov("factor", n=2, eta=2, sd_dist=pm.Exponential.dist(1))
    mean = pm.MvNormal("mean", np.zeros(2), tau=pm.Wishart("precision", nu=4, V=np.eye(2)))
    pm.MvNormal("y", mean, chol=factor, observed=Y.reshape(6, 2))


def series():
    start = pm.Normal.dist(0, 1)
    walk = pm.GaussianRandomWalk("walk", sigma=pm.HalfNormal("step"), init_dist=start, steps=3)
    noise = pm.AR("noise", rho=pm.Uniform("rho", -1, 1), sigma=1, init_dist=start, steps=3)
    sd = pm.Truncated("sd", pm.Gamma.dist(2, 1), upper=3)
    pm.Censored("y", pm.Normal.dist(walk + noise, sd), lower=-1, upper=None, observed=np.maximum(Y[:4], -1))


def forward_algorithm():
    moves, means = pm.Dirichlet("moves", np.ones(2), shape=(2, 2)), pm.Normal("means", shape=2)
    emitted = pm.logp(pm.Normal.dist(means, 1), Y[:, None])
    forward = pytensor.scan(
        lambda now, before, moves: now + pt.logsumexp(before[:, None] + pt.log(moves), axis=0),
        sequences=[emitted[1:]],
        outputs_info=[emitted[0]],
        non_sequences=[moves],
        return_updates=False,
    )
    pm.Potential("likelihood", pt.logsumexp(forward[-1]))


def not_conjugate():
    pm.Normal("y", pm.Laplace("mean", 0, 1), pm.HalfNormal("sd"), observed=Y[:6])


@pytest.fixture(scope="session")
def simulator():
    """By the name of one of the models above."""

    @cache
    def build(name):
        with pm.Model() as model:
            globals()[name]()
        return Simulator(Statement(model))

    return build
