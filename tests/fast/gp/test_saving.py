import json

import numpy as np
import pandas as pd
import pytest

from kensan import InputError, kernels
from kensan.fast import GaussianProcess
from kensan.fast.gp.saving import from_state, to_state

X = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 2)), columns=["a", "b"])
Y = np.sin(X["a"]) + np.random.default_rng(1).normal(0, 0.1, 30)
GP = GaussianProcess(kernels.RBF(columns="a") + kernels.Linear(fixed="variance"), mean="constant")


@pytest.mark.parametrize("inducing", [None, 8])
def test_a_rebuilt_posterior_predicts_exactly_alike(inducing):
    posterior = GP.fit(X, Y, inducing=inducing)
    settings, arrays = to_state(posterior)
    rebuilt = from_state(json.loads(json.dumps(settings)), arrays)
    assert repr(rebuilt) == repr(posterior)
    a, b = (each.predict_observed(X[["b", "a"]] + 0.1, covariance=True) for each in (posterior, rebuilt))
    np.testing.assert_array_equal(a.mean, b.mean)
    np.testing.assert_array_equal(a.covariance, b.covariance)


@pytest.mark.parametrize("inducing", [None, 8])
def test_every_damaged_part_is_refused(inducing):
    settings, arrays = to_state(GP.fit(X, Y, inducing=inducing))
    for name, array in arrays.items():
        for damaged in (array[1:], array * np.nan, None):
            with pytest.raises(InputError):
                from_state(settings, arrays | {name: damaged})
    for name in settings:
        without = [] if name == "input_kinds" else [{k: v for k, v in settings.items() if k != name}]
        for damaged in (*without, settings | {name: ["a"]}):  # older files have no input_kinds
            with pytest.raises(InputError):
                from_state(damaged, arrays)
