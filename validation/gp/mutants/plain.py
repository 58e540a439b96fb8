"""GP regression in plain NumPy, in steps small enough that a mistake overrides just one."""

from collections.abc import Iterator
from copy import deepcopy
from functools import reduce
from typing import Any, ClassVar

import numpy as np
from scipy.linalg import solve_triangular

from kensan.validation.protocol.messages import Request

type Array = np.ndarray
type Kernel = dict[str, Any]

_STEP = 1e-20


class PlainGP:
    """Answers the protocol's GP requests by a Cholesky factorisation."""

    #: Completes "behaves as if ...".
    description: ClassVar[str] = "solved by a Cholesky factorisation"
    #: A mistake may be made in several ways, such as with one jitter or another. The first is the usual one.
    forms: ClassVar[tuple[Any, ...]] = (None,)
    needs_thorough: ClassVar[bool] = False

    def __init__(self, form: Any = None) -> None:
        self.form = self.forms[0] if form is None else form

    @staticmethod
    def may_have_rounded(answer: Array) -> bool:
        """True of a mistake of rounding, which leaves another program as wrong, but in other digits."""
        return False

    def answer(self, request: Request) -> dict[str, Any]:
        kernel = deepcopy(request["kernel"])  # the gradient moves its parameters
        given = kernel, request["noise_variance"], np.array(request["x"]), np.array(request["y"])
        if request["task"] == "gp.predict":
            return self.predict(*given, np.array(request["x_new"]))
        return self.likelihood(*given)

    def predict(self, kernel: Kernel, noise: float, x: Array, y: Array, x_new: Array) -> dict[str, Any]:
        cross = self.kernel(kernel, x, x_new)
        solved = self.solve(self.covariance(kernel, noise, x), np.column_stack([y, cross]))
        covariance = self.kernel(kernel, x_new, x_new) - cross.T @ solved[:, 1:]
        return {"mean": cross.T @ solved[:, 0], "variance": covariance.diagonal(), "covariance": covariance}

    def likelihood(self, kernel: Kernel, noise: float, x: Array, y: Array) -> dict[str, Any]:
        covariance = self.covariance(kernel, noise, x)
        solved = self.solve(covariance, np.column_stack([y, np.eye(len(y))]))
        weights, inverse = solved[:, 0], solved[:, 1:]
        value = self.log_density(y @ weights, self.log_determinant(covariance), len(y))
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

    def covariance(self, kernel: Kernel, noise: float, x: Array) -> Array:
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

    def kernel(self, kernel: Kernel, a: Array, b: Array) -> Array:
        if "kernels" in kernel:
            join = np.add if kernel["type"] == "sum" else np.multiply
            return reduce(join, (self.kernel(part, a, b) for part in kernel["kernels"]))
        if kernel["type"] == "columns":
            return self.kernel(kernel["kernel"], a[:, kernel["columns"]], b[:, kernel["columns"]])
        if kernel["type"] == "prml":
            smooth = np.exp(-kernel["t1"] * self.squared_distance(a, b, np.array(1.0)) / 2)
            return kernel["t0"] * smooth + kernel["t2"] + kernel["t3"] * a @ b.T
        return self.amplitude(kernel["variance"]) * self.unscaled(kernel, a, b)

    def unscaled(self, kernel: Kernel, a: Array, b: Array) -> Array:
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


def _parameters(kernel: Kernel) -> Iterator[tuple[str, Kernel, str]]:
    """Each free parameter's key in the gradient, the simple kernel that holds it, and its name there."""
    leaves = _leaves(kernel)
    for position, leaf in enumerate(leaves):
        prefix = f"{leaf['type']}_{position}." if len(leaves) > 1 else ""
        for name in list(leaf):
            if name not in ("type", "covariance", "fixed", *leaf.get("fixed", ())):
                yield prefix + name, leaf, name


def _leaves(kernel: Kernel) -> list[Kernel]:
    if kernel["type"] == "columns":
        return _leaves(kernel["kernel"])
    return [leaf for part in kernel["kernels"] for leaf in _leaves(part)] if "kernels" in kernel else [kernel]
