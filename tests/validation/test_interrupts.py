"""Samplers hand back partial work on Ctrl-C. No verdict may be drawn from it."""

import re
from importlib import import_module

import numpy as np
import pytest

from kensan import hyperpriors, kernels
from kensan.fast import GaussianProcess
from kensan.fast.jtm.gibbs.chain import Chain
from kensan.validation.engine import Settings, run_checks
from kensan.validation.gp.agreement import suite as gp
from kensan.validation.jtm.agreement import suite as jtm


def interrupt(*_, **__):
    raise KeyboardInterrupt


@pytest.fixture
def interrupted_nuts(monkeypatch):
    monkeypatch.setattr(import_module("nutpie.sample")._BackgroundSampler, "wait", interrupt)


def run(name):
    checks = [check for check in jtm.checks(False) + gp.checks(False) if re.fullmatch(name, check.name)]
    return list(run_checks(checks, None, Settings()))


@pytest.mark.filterwarnings("ignore:Interrupted")
@pytest.mark.parametrize(
    "name",
    [
        "property.counts",
        "priors.burn_in",
        "new_documents.tags",
        "summaries",
        "diagnostics",
        "replay.dense",
        "replay.dense.same_draws",
        "pymc.next_word",
    ],
)
def test_an_interrupted_topic_fit_stops_the_run(monkeypatch, name):
    monkeypatch.setattr(Chain, "run", interrupt)
    with pytest.raises(KeyboardInterrupt):
        run(f"jtm.{name}")


def test_interrupted_hyperparameters_are_not_returned_in_part(interrupted_nuts):
    model = GaussianProcess(kernels.RBF().held_fixed())
    with pytest.raises(KeyboardInterrupt):
        model.sample_hyperparameters(np.arange(5), np.ones(5), {"noise_variance": hyperpriors.Gamma(2, 2)})


@pytest.mark.thorough
@pytest.mark.parametrize("name", ["gp.pymc.latent_model", "jtm.pymc.next_word"])
def test_interrupted_nuts_stops_the_run(interrupted_nuts, name):
    with pytest.raises(KeyboardInterrupt):
        run(name)
