"""GP regression in plain NumPy, in steps small enough that a mistake overrides just one."""

from collections.abc import Iterator
from copy import deepcopy
from functools import reduce
from typing import Any, ClassVar

import numpy as np
from scipy.linalg import solve_triangular

from kensan.inputs.parameters import Array
from kensan.validation.gp.problem import INDUCING, LIKELIHOOD, PREDICT, WITH_MEAN
from kensan.validation.protocol.messages import Request

#: A kernel as the protocol writes it.
type KernelJson = dict[str, Any]

_STEP = 1e-20


class PlainGP:
    """Answers the protocol's GP requests by a Cholesky factorisation."""

    #: Completes "behaves as if ...".
    description: ClassVar[str] = "solved by a Cholesky factorisation"
    #: A mistake may be made in several ways, such as with one jitter or another. The first is the usual one.
    forms: ClassVar[tuple[Any, ...]] = (None,)
    #: The mistake shows only on large problems; or only after an earlier request.
    at_scale: ClassVar[bool] = False
    stateful: ClassVar[bool] = False

    def __init__(self, form: Any = None) -> None:
        self.form = self.forms[0] if form is None else form

    @staticmethod
    def may_have_rounded(answer: Array) -> bool:
        """True of a mistake of rounding, which leaves another program as wrong, but in other digits."""
        return False

    def answer(self, request: Request) -> dict[str, Any]:
        kernel = deepcopy(request["kernel"])  # the gradient moves its parameters
        task, noise = request["task"], request["noise_variance"]
        x, y, x_new = (np.array(request.get(name, []), float) for name in ("x", "y", "x_new"))
        if task == LIKELIHOOD:
            return self.likelihood(kernel, noise, x, y)
        if task == WITH_MEAN:
            return self.with_mean(request["mean"], kernel, noise, x, y, x_new)
        if task == INDUCING:
            return self.with_inducing_points(np.array(request["inducing"], float), kernel, noise, x, y, x_new)
        if task != PREDICT:
            return {"unsupported": f"no {task}"}
        if request.get("covariance", True):
            return self.predict(kernel, noise, x, y, x_new)
        parts = [
            self.predict(kernel, noise, x, y, part) for part in np.array_split(x_new, len(x_new) // 600 + 1)
        ]
        return {name: np.concatenate([part[name] for part in parts]) for name in ("mean", "variance")}

    def predict(self, kernel: KernelJson, noise: float, x: Array, y: Array, x_new: Array) -> dict[str, Any]:
        cross = self.kernel(kernel, x, x_new)
        solved = self.solve(self.covariance(kernel, noise, x), np.column_stack([y, cross]))
        covariance = self.kernel(kernel, x_new, x_new) - cross.T @ solved[:, 1:]
        return {"mean": cross.T @ solved[:, 0], "variance": covariance.diagonal(), "covariance": covariance}

    def likelihood(self, kernel: KernelJson, noise: float, x: Array, y: Array) -> dict[str, Any]:
        covariance = self.covariance(kernel, noise, x)
        solved = self.solve(covariance, np.column_stack([y, np.eye(len(y))]))
        weights, inverse = solved[:, 0], solved[:, 1:]
        value = self.log_density(float(y @ weights), self.log_determinant(covariance), len(y))
        outer = np.outer(weights, weights) - inverse

        # Derivatives by a complex step, which follows whatever the kernel computes, as autodiff would.
        noise_change = np.imag(self.noise(noise * (1 + _STEP * 1j))) / _STEP
        gradient: dict[str, Any] = {"noise_variance": self.slope(outer.diagonal(), noise_change, noise)}
        for key, leaf, name in _parameters(kernel):
            given, slopes = leaf[name], []
            for index, t in np.ndenumerate(given):
                leaf[name] = np.array(given, complex)
                leaf[name][index] *= 1 + _STEP * 1j
                slopes.append(self.slope(outer, self.kernel(kernel, x, x).imag / _STEP, t))
            leaf[name], gradient[key] = given, np.reshape(slopes, np.shape(given))
        return {"value": value, "gradient": gradient}

    def with_mean(
        self, mean: dict[str, Any], kernel: KernelJson, noise: float, x: Array, y: Array, x_new: Array
    ) -> dict[str, Any]:
        residual = y - self.trend(mean, x, observed=True)
        prediction, likelihood = (
            self.predict(kernel, noise, x, residual, x_new),
            self.likelihood(kernel, noise, x, residual),
        )
        prediction["mean"] += self.trend(mean, x_new, observed=False)
        weights = self.solve(self.covariance(kernel, noise, x), residual[:, None])[:, 0]
        slopes = {"intercept": weights.sum(), "slopes": weights @ x}
        likelihood["gradient"] |= {f"mean.{name}": slope for name, slope in slopes.items() if name in mean}
        return {"prediction": prediction, "likelihood": likelihood}

    def trend(self, mean: dict[str, Any], points: Array, observed: bool) -> Array:
        return mean["intercept"] + (points * mean.get("slopes", 0)).sum(axis=1)

    def with_inducing_points(
        self, z: Array, kernel: KernelJson, noise: float, x: Array, y: Array, x_new: Array
    ) -> dict[str, Any]:
        """An exact GP whose kernel is Q, with ``K - Q`` put back into the variance and the bound."""
        factor = np.linalg.cholesky(self.kernel(kernel, z, z))
        old, new = (
            solve_triangular(factor, self.kernel(kernel, z, points), lower=True) for points in (x, x_new)
        )
        missed = self.kernel(kernel, x, x).diagonal() - (old**2).sum(axis=0)
        covariance = old.T @ old + np.diag(self.sparse_noise(self.noise(noise), missed))
        solved = self.solve(covariance, np.column_stack([y, cross := old.T @ new]))
        posterior = (
            self.sparse_prior(self.kernel(kernel, x_new, x_new), new.T @ new) - cross.T @ solved[:, 1:]
        )
        value = self.log_density(float(y @ solved[:, 0]), self.log_determinant(covariance), len(y))
        return {
            "prediction": {
                "mean": cross.T @ solved[:, 0],
                "variance": posterior.diagonal(),
                "covariance": posterior,
            },
            "likelihood": {"value": value - self.trace_term(missed.sum() / self.noise(noise))},
        }

    def sparse_noise(self, noise: float, missed: Array) -> Array:
        return np.full(len(missed), noise)

    def sparse_prior(self, exact: Array, approximate: Array) -> Array:
        return exact

    def trace_term(self, trace: float) -> float:
        return trace / 2

    def covariance(self, kernel: KernelJson, noise: float, x: Array) -> Array:
        return self.kernel(kernel, x, x) + self.noise(noise) * np.eye(len(x))

    def noise(self, variance: Any) -> Any:
        return variance

    def solve(self, covariance: Array, right: Array) -> Array:
        factor = np.linalg.cholesky(covariance)
        return solve_triangular(factor.T, solve_triangular(factor, right, lower=True))

    def log_determinant(self, covariance: Array) -> float:
        return 2 * np.log(np.linalg.cholesky(covariance).diagonal()).sum()

    def log_density(self, fit: float, log_determinant: float, n: int) -> float:
        return -fit / 2 - log_determinant / 2 - n / 2 * np.log(2 * np.pi)

    def slope(self, outer: Array, change: Array, parameter: float) -> float:
        """``tr((a aᵀ - C⁻¹) dC / d log t) / 2``"""
        return np.sum(outer * change) / 2

    def kernel(self, kernel: KernelJson, a: Array, b: Array) -> Array:
        if "kernels" in kernel:
            join = np.add if kernel["type"] == "sum" else np.multiply
            return reduce(join, (self.kernel(part, a, b) for part in kernel["kernels"]))
        if kernel["type"] == "columns":
            return self.kernel(kernel["kernel"], a[:, kernel["columns"]], b[:, kernel["columns"]])
        if kernel["type"] == "prml":
            smooth = np.exp(-kernel["t1"] * self.squared_distance(a, b, np.array(1.0)) / 2)
            return kernel["t0"] * smooth + kernel["t2"] + kernel["t3"] * a @ b.T
        return self.amplitude(kernel["variance"]) * self.unscaled(kernel, a, b)

    def unscaled(self, kernel: KernelJson, a: Array, b: Array) -> Array:
        match kernel["type"]:
            case "constant":
                return np.ones((len(a), len(b)))
            case "linear" | "basis":
                return a @ kernel.get("covariance", np.eye(a.shape[1])) @ b.T
            case "periodic":
                sines = np.sin(np.pi * (a[:, None] - b) / kernel["period"])
                return self.periodic(np.sum((sines / kernel["lengthscale"]) ** 2, axis=2))
        r2 = self.squared_distance(a, b, np.asarray(kernel["lengthscale"]))
        match kernel["type"]:
            case "rbf":
                return self.rbf(r2)
            case "rational_quadratic":
                return (1 + r2 / (2 * kernel["shape"])) ** -kernel["shape"]
        return getattr(self, kernel["type"])(self.distance(r2))

    def amplitude(self, variance: Any) -> Any:
        return variance

    def squared_distance(self, a: Array, b: Array, lengthscale: Array) -> Array:
        return np.sum(((a[:, None] - b) / lengthscale) ** 2, axis=2)

    def distance(self, r2: Array) -> Array:
        return np.sqrt(r2)

    def rbf(self, r2: Array) -> Array:
        return np.exp(-r2 / 2)

    def matern12(self, r: Array) -> Array:
        return np.exp(-r)

    def matern32(self, r: Array) -> Array:
        return (1 + 3**0.5 * r) * np.exp(-(3**0.5) * r)

    def matern52(self, r: Array) -> Array:
        return (1 + 5**0.5 * r + 5 * r**2 / 3) * np.exp(-(5**0.5) * r)

    def periodic(self, squared_sines: Array) -> Array:
        return np.exp(-2 * squared_sines)


def _parameters(kernel: KernelJson) -> Iterator[tuple[str, KernelJson, str]]:
    """Each free parameter's key in the gradient, the simple kernel that holds it, and its name there."""
    leaves = _leaves(kernel)
    for position, leaf in enumerate(leaves):
        prefix = f"{leaf['type']}_{position}." if "kernels" in kernel else ""
        for name in list(leaf):
            if name not in ("type", "covariance", "fixed", *leaf.get("fixed", ())):
                yield prefix + name, leaf, name


def _leaves(kernel: KernelJson) -> list[KernelJson]:
    if kernel["type"] == "columns":
        return _leaves(kernel["kernel"])
    return [leaf for part in kernel["kernels"] for leaf in _leaves(part)] if "kernels" in kernel else [kernel]
