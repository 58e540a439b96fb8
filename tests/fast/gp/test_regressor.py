import numpy as np
import pandas as pd
import pytest
from sklearn import gaussian_process
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline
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


@pytest.mark.parametrize(
    ("kernel", "name"),
    [
        (None, "kernel__lengthscale"),
        (kernels.Matern52(), "kernel__lengthscale"),
        (kernels.RBF() + kernels.Constant(), "kernel__rbf_0.lengthscale"),
    ],
)
def test_a_grid_search_reaches_the_parameters_of_the_kernel_and_mean(kernel, name):
    x = np.random.default_rng(0).uniform(0, 6, (40, 1))
    pipeline = Pipeline([("gp", GaussianProcessRegressor(kernel, noise_variance=0.01, optimize=False))])
    grid = {f"gp__{name}": [1e-3, 1.0, 1e3], "gp__mean__intercept": [-300.0, 50.0]}
    best = (
        GridSearchCV(pipeline, grid, cv=2, error_score="raise").fit(x, 50 + np.sin(x[:, 0])).best_estimator_
    )
    assert (best.get_params()[f"gp__{name}"], best.get_params()["gp__mean__intercept"]) == (1.0, 50.0)
    assert pipeline["gp"].kernel is kernel
    with pytest.raises(ValueError, match="length_scale"):
        pipeline.set_params(gp__kernel__length_scale=1.0)
