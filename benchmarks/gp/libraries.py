"""The same three models in each library, each by the library's quickest dense route.

Every class takes a kernel's name and data. ``likelihood()`` and ``prediction(x_new)`` prepare and compile,
then return the call to time: log marginal likelihood with its gradient, or latent means and variances.
"""

from collections.abc import Callable
from functools import cache
from operator import attrgetter
from typing import Any

import GPy
import jax
import jax.numpy as jnp
import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
import tinygp
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process import kernels as sk

from kensan import kernels
from kensan.fast import GaussianProcess

jax.config.update("jax_enable_x64", True)

KERNELS = ("RBF", "Matern 5/2", "CO2")
NOISE = 0.1

type Call = Callable[[], Any]


def parameters(kernel: str, p: int) -> np.ndarray:
    """The kernel's free parameters. A single kernel has a variance and a length scale for each input."""
    if kernel == "CO2":  # trend (2), season (3; the period is held at 1), irregularities (3), short term (2)
        return np.array([1.0, 6.0, 0.5, 9.0, 1.3, 0.4, 1.2, 0.78, 0.2, 0.6])
    return np.r_[1.3, np.linspace(1, 2, p) * np.sqrt(p)]


class Library:
    def __init__(self, kernel: str, x: np.ndarray, y: np.ndarray) -> None:
        self.kernel, self.x, self.y, self.p = kernel, x, y, x.shape[1]
        self.t = parameters(kernel, self.p)

    def likelihood(self) -> Call:
        raise NotImplementedError

    def prediction(self, x_new: np.ndarray) -> Call:
        raise NotImplementedError


class Kensan(Library):
    def model(self) -> GaussianProcess:
        t = self.t
        if self.kernel != "CO2":
            return GaussianProcess(
                (kernels.RBF if self.kernel == "RBF" else kernels.Matern52)(t[0], t[1:]), NOISE
            )
        season = kernels.RBF(*t[2:4]) * kernels.Periodic(lengthscale=t[4], fixed=["variance", "period"])
        rest = kernels.RationalQuadratic(*t[5:8]) + kernels.RBF(*t[8:])
        return GaussianProcess(kernels.RBF(*t[:2]) + season + rest, NOISE)

    def likelihood(self) -> Call:
        gp = self.model()
        gp.log_marginal_likelihood(self.x[:20], self.y[:20], gradient=True)
        return lambda: gp.log_marginal_likelihood(self.x, self.y, gradient=True)

    def prediction(self, x_new: np.ndarray) -> Call:
        posterior = self.model().condition(self.x, self.y)
        return lambda: attrgetter("mean", "variance")(posterior.predict_latent(x_new))


class ScikitLearn(Library):
    """Its periodic kernel is not a product over axes, so it has no CO2 kernel for several inputs."""

    def signal(self) -> sk.Kernel:
        t, c = self.t, sk.ConstantKernel
        if self.kernel != "CO2":
            return c(t[0]) * (sk.RBF(t[1:]) if self.kernel == "RBF" else sk.Matern(t[1:], nu=2.5))
        season = c(t[2]) * sk.RBF(t[3]) * sk.ExpSineSquared(t[4], periodicity_bounds="fixed")
        return (
            c(t[0]) * sk.RBF(t[1]) + season + c(t[5]) * sk.RationalQuadratic(*t[6:8]) + c(t[8]) * sk.RBF(t[9])
        )

    def likelihood(self) -> Call:
        model = GaussianProcessRegressor(self.signal() + sk.WhiteKernel(NOISE), alpha=0, optimizer=None)
        model.fit(self.x[:2], self.y[:2])
        model.X_train_, model.y_train_, theta = self.x, self.y, model.kernel_.theta
        return lambda: model.log_marginal_likelihood(theta, eval_gradient=True, clone_kernel=False)

    def prediction(self, x_new: np.ndarray) -> Call:
        model = GaussianProcessRegressor(self.signal(), alpha=NOISE, optimizer=None).fit(self.x, self.y)
        return lambda: (lambda mean, sd: (mean, sd**2))(*model.predict(x_new, return_std=True))


class GPyLibrary(Library):
    def model(self, n: int | None = None) -> Any:
        t, p, k = self.t, self.p, GPy.kern
        if self.kernel != "CO2":
            kernel = (k.RBF if self.kernel == "RBF" else k.Matern52)(p, t[0], t[1:], ARD=p > 1)
        else:
            periodic = k.StdPeriodic(p, lengthscale=t[4] / 2)
            periodic.variance.fix()
            periodic.period.fix()
            rest = k.RatQuad(p, t[5], t[6] * np.sqrt(t[7]), t[7]) + k.RBF(p, *t[8:])
            kernel = k.RBF(p, *t[:2]) + k.RBF(p, *t[2:4]) * periodic + rest
        return GPy.models.GPRegression(self.x[:n], self.y[:n, None], kernel, noise_var=NOISE)

    def likelihood(self) -> Call:
        model = self.model(2)
        model.X, model.Y_normalized = GPy.core.parameterization.ObsAr(self.x), self.y[:, None]
        position = model.optimizer_array.copy()
        return lambda: (lambda value, gradient: (-value, gradient))(*model._objective_grads(position))

    def prediction(self, x_new: np.ndarray) -> Call:
        small = self.model(2)  # a whole model would also work out gradients, which only wastes the run's time
        posterior, *_ = small.inference_method.inference(
            small.kern, self.x, small.likelihood, self.y[:, None]
        )
        # It remembers the kernel matrix of an array that it has seen, so each call gets a copy.
        return lambda: tuple(part[:, 0] for part in posterior._raw_predict(small.kern, x_new.copy(), self.x))


class _PeriodicOverAxes(tinygp.kernels.Kernel):
    lengthscale: Any

    def evaluate(self, a: Any, b: Any) -> Any:
        return jnp.exp(-2 * jnp.sum(jnp.sin(jnp.pi * (a - b)) ** 2) / self.lengthscale**2)


class TinyGP(Library):
    def process(self, logs: Any, x: Any) -> Any:
        t, k = jnp.exp(logs), tinygp.kernels
        euclidean = k.distance.L2Distance()
        if self.kernel != "CO2":
            unit = k.ExpSquared() if self.kernel == "RBF" else k.Matern52(distance=euclidean)
            kernel = t[0] * tinygp.transforms.Linear(1 / t[1:-1], unit)
        else:
            season = t[2] * k.ExpSquared(t[3]) * _PeriodicOverAxes(t[4])
            rest = t[5] * k.RationalQuadratic(t[6], euclidean, alpha=t[7]) + t[8] * k.ExpSquared(t[9])
            kernel = t[0] * k.ExpSquared(t[1]) + season + rest
        return tinygp.GaussianProcess(kernel, x, diag=t[-1])

    def arrays(self) -> tuple[Any, ...]:
        return jnp.log(np.r_[self.t, NOISE]), jnp.asarray(self.x), jnp.asarray(self.y)

    def likelihood(self) -> Call:
        function = jax.value_and_grad(lambda logs, x, y: self.process(logs, x).log_probability(y))
        arguments = self.arrays()
        compiled = jax.jit(function).lower(*arguments).compile()
        return lambda: jax.block_until_ready(compiled(*arguments))

    def prediction(self, x_new: np.ndarray) -> Call:
        logs, x, y = self.arrays()
        arguments = jax.block_until_ready(jax.jit(self.process)(logs, x)), y, jnp.asarray(x_new)
        compiled = jax.jit(lambda gp, y, new: gp.predict(y, new, return_var=True)).lower(*arguments).compile()
        return lambda: jax.block_until_ready(compiled(*arguments))


class Quasiseparable(TinyGP):
    """tinygp's exact O(n) solver, which needs a Matern kernel on one sorted input."""

    def process(self, logs: Any, x: Any) -> Any:
        variance, lengthscale, noise = jnp.exp(logs)
        kernel = tinygp.kernels.quasisep.Matern52(lengthscale, sigma=jnp.sqrt(variance))
        return tinygp.GaussianProcess(kernel, x[:, 0], diag=noise, assume_sorted=True)


def pymc_covariance(kernel: str, p: int, t: Any) -> Any:
    k = pm.gp.cov
    if kernel != "CO2":
        return t[0] * (k.ExpQuad if kernel == "RBF" else k.Matern52)(p, ls=t[1 : 1 + p])
    season = t[2] * k.ExpQuad(p, t[3]) * k.Periodic(p, period=1.0, ls=t[4] / 2)
    return t[0] * k.ExpQuad(p, t[1]) + season + t[5] * k.RatQuad(p, t[7], t[6]) + t[8] * k.ExpQuad(p, t[9])


@cache
def _pymc_function(kernel: str, p: int, predicts: bool) -> Any:
    x, y = pytensor.shared(np.zeros((2, p)), shape=(None, p)), pytensor.shared(np.zeros(2))
    with pm.Model() as model:
        logs = pt.vector() if predicts else pm.Flat("logs", shape=len(parameters(kernel, p)) + 1)
        gp = pm.gp.Marginal(cov_func=pymc_covariance(kernel, p, pt.exp(logs)))
        gp.marginal_likelihood("y", x, y, sigma=pt.exp(logs[-1] / 2), jitter=0.0)
        if predicts:
            x_new = pt.matrix(shape=(None, p))
            return x, y, pm.compile([logs, x_new], gp._predict_at(x_new, diag=True, jitter=0.0))
        function = model.logp_dlogp_function(ravel_inputs=True)
        function.set_extra_values({})
        return x, y, function._pytensor_function


class PyMC(Library):
    """It keeps no factor, so its predictions include a factorisation."""

    def _compiled(self, *x_new: np.ndarray) -> Call:
        x, y, function = _pymc_function(self.kernel, self.p, bool(x_new))
        logs = np.log(np.r_[self.t, NOISE])
        x.set_value(self.x[:20])
        y.set_value(self.y[:20])
        function(logs, *x_new)  # the first call finishes compiling
        x.set_value(self.x)
        y.set_value(self.y)
        return lambda: function(logs, *x_new)

    def likelihood(self) -> Call:
        return self._compiled()

    def prediction(self, x_new: np.ndarray) -> Call:
        return self._compiled(x_new)


PEERS = {"scikit-learn": ScikitLearn, "GPy": GPyLibrary, "tinygp": TinyGP, "PyMC": PyMC}


def able(kernel: str, x: np.ndarray, y: np.ndarray) -> dict[str, Library]:
    """Kensan, and each peer that can state this model."""
    found = {name: library(kernel, x, y) for name, library in {"Kensan": Kensan, **PEERS}.items()}
    if kernel == "CO2" and x.shape[1] > 1:
        del found["scikit-learn"]
    return found
