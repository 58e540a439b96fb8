import numpy as np
import pandas as pd
import pytest
from sklearn import gaussian_process
from sklearn.utils.estimator_checks import check_estimator

from kensan import kernels
from kensan.fast.gp.regressor import GaussianProcessRegressor


@pytest.mark.filterwarnings("ignore")
def test_check_estimator():
    results = check_estimator(GaussianProcessRegressor())
    assert sum(result["status"] == "passed" for result in results) > 40


def test_it_predicts_as_scikit_learn_does():
    rng, theirs = np.random.default_rng(0), gaussian_process.kernels
    x, y = pd.DataFrame(rng.normal(size=(30, 2)), columns=["a", "b"]), rng.normal(size=30)
    kernel = kernels.Matern32(1, [2, 1], columns=["b", "a"])
    ours = GaussianProcessRegressor(kernel, noise_variance=0.1, optimize=False).fit(x, y)
    kernel = theirs.Matern([1, 2]) + theirs.WhiteKernel(0.1)
    peer = gaussian_process.GaussianProcessRegressor(kernel, alpha=0, optimizer=None).fit(x, y)
    for option in ("return_std", "return_cov"):
        for a, b in zip(*(model.predict(x + 0.5, **{option: True}) for model in (ours, peer)), strict=True):
            np.testing.assert_allclose(a, b, atol=1e-12)
