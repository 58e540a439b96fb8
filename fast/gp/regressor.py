"""The Gaussian process as a scikit-learn regressor. It needs the ``sklearn`` extra."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from kensan.fast.gp.model import GaussianProcess
from kensan.inputs import kernels, means
from kensan.inputs.errors import InputError
from kensan.inputs.parameters import Array


class GaussianProcessRegressor(RegressorMixin, BaseEstimator):
    """Fits a :class:`~kensan.fast.gp.model.GaussianProcess`, and keeps the result as ``posterior_``.

    The default kernel is an RBF with a length scale for each input. With ``optimize=False`` the
    hyperparameters stay as given. Standard deviations and covariances are those of a new observation.
    """

    def __init__(
        self,
        kernel: kernels.Kernel | None = None,
        *,
        noise_variance: float = 1.0,
        mean: means.Mean | str = "constant",
        optimize: bool = True,
        restarts: int = 3,
        inducing: Any = None,
        random_state: Any = 0,
    ) -> None:
        self.kernel = kernel
        self.noise_variance = noise_variance
        self.mean = mean
        self.optimize = optimize
        self.restarts = restarts
        self.inducing = inducing
        self.random_state = random_state

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """With ``deep``, also such names as ``kernel__lengthscale`` and ``mean__intercept``."""
        parameters = super().get_params(deep)
        for part in ("kernel", "mean") if deep else ():
            for name, value in getattr(parameters[part], "parameters", {}).items():
                parameters[f"{part}__{name.removeprefix('mean.')}"] = value
        return parameters

    def set_params(self, **parameters: Any) -> Self:
        """Kernels and means are immutable, so a change to one's parameters replaces it."""
        of_kernel = {k.removeprefix("kernel__"): v for k, v in parameters.items() if k.startswith("kernel__")}
        of_mean = {k.replace("__", ".", 1): v for k, v in parameters.items() if k.startswith("mean__")}
        own = {k: v for k, v in parameters.items() if not k.startswith(("kernel__", "mean__"))}
        super().set_params(**own)
        if of_kernel:
            if self.kernel is None and "lengthscale" not in of_kernel:
                raise InputError(f"Give the regressor a kernel before you set its {', '.join(of_kernel)}.")
            self.kernel = (self.kernel or kernels.RBF()).with_parameters(of_kernel)
        if of_mean:
            self.mean = GaussianProcess(kernels.RBF(), mean=self.mean).mean.with_parameters(of_mean)
        return self

    def fit(self, X: Any, y: Any) -> Self:
        X, y = validate_data(self, X, y, y_numeric=True)
        kernel = kernels.RBF(lengthscale=np.ones(X.shape[1])) if self.kernel is None else self.kernel
        gp = GaussianProcess(kernel, self.noise_variance, self.mean)
        if hasattr(self, "feature_names_in_"):
            import pandas

            X = pandas.DataFrame(X, columns=self.feature_names_in_)
        if self.optimize:
            seed = check_random_state(self.random_state).randint(2**31)
            self.posterior_ = gp.fit(X, y, inducing=self.inducing, restarts=self.restarts, seed=seed)
        else:
            self.posterior_ = gp.condition(X, y, inducing=self.inducing)
        return self

    def predict(
        self, X: Any, return_std: bool = False, return_cov: bool = False
    ) -> Array | tuple[Array, Any]:
        check_is_fitted(self)
        X = validate_data(self, X, reset=False)
        if return_std and return_cov:
            raise InputError("Ask for return_std or return_cov, not both.")
        if not (return_std or return_cov):
            return self.posterior_.predict_mean(X)
        observed = self.posterior_.predict_observed(X, covariance=return_cov)
        return observed.mean, observed.covariance if return_cov else observed.sd
