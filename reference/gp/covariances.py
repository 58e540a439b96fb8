"""Kernel descriptions as PyMC covariance functions, with PyMC's own conventions taken out.

PyMC expands ``|x - x'|²``, which loses every digit at inputs such as 1.7e9. It adds 1e-12 under the square
root, so that its Matern 1/2 gives ``k(x, x) = 0.999999``. And its periodic kernel has 1/2 where ours has 2.
"""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pytensor.tensor as pt
from pymc.gp import cov

from kensan.inputs import kernels
from kensan.reference.gp.formulas import basis_values, fold


class _PlainDistance(cov.Stationary):
    def square_dist(self, X: Any, Xs: Any) -> Any:
        difference = X[:, None, :] - (X if Xs is None else Xs)[None, :, :]
        return pt.sum(pt.square(difference / self.ls), axis=2)

    def _sqrt(self, r2: Any) -> Any:
        apart = r2 > 0  # keeps the infinite slope of the root at 0 out of the gradient
        return pt.switch(apart, pt.sqrt(pt.switch(apart, r2, 1.0)), 0.0)


_ExpQuad, _Matern12, _Matern32, _Matern52, _RatQuad = (
    type(f"_{kind.__name__}", (_PlainDistance, kind), {})
    for kind in (cov.ExpQuad, cov.Matern12, cov.Matern32, cov.Matern52, cov.RatQuad)
)


class _One(cov.Covariance):
    """PyMC's own constant does not know the number of inputs, so two of them cannot be combined."""

    diag = cov.Constant(1.0).diag
    full = cov.Constant(1.0).full


class _Basis(cov.Covariance):
    def __init__(self, kernel: kernels.Basis, **inputs: Any) -> None:
        super().__init__(**inputs)
        self.kernel = kernel

    def full(self, X: Any, Xs: Any = None) -> Any:
        left, right = self._values(X), self._values(X if Xs is None else Xs)
        weights = np.eye(left.shape[1]) if self.kernel.covariance is None else self.kernel.covariance
        return pt.dot(pt.dot(left, np.asarray(weights)), right.T)

    def diag(self, X: Any) -> Any:
        return pt.diag(self.full(X))

    def _values(self, X: Any) -> Any:
        return basis_values(self.kernel, X[:, self.active_dims])


#: Each takes the leaf, the inputs that it reads, and its parameters.
_COVARIANCES: dict[str, Callable[..., cov.Covariance]] = {
    "rbf": lambda _, on, variance, ls: _ExpQuad(ls=ls, **on) * variance,
    "matern12": lambda _, on, variance, ls: _Matern12(ls=ls, **on) * variance,
    "matern32": lambda _, on, variance, ls: _Matern32(ls=ls, **on) * variance,
    "matern52": lambda _, on, variance, ls: _Matern52(ls=ls, **on) * variance,
    "rational_quadratic": lambda _, on, variance, ls, shape: _RatQuad(alpha=shape, ls=ls, **on) * variance,
    "periodic": lambda _, on, variance, ls, period: cov.Periodic(period=period, ls=ls / 2, **on) * variance,
    "linear": lambda _, on, variance: cov.Linear(c=0.0, **on) * variance,
    "constant": lambda _, on, variance: _One(**on) * variance,
    "prml": lambda _, on, t0, t1, t2, t3: (
        _ExpQuad(ls=1 / pt.sqrt(t1), **on) * t0 + _One(**on) * t2 + cov.Linear(c=0.0, **on) * t3
    ),
    "basis": lambda leaf, on, variance: _Basis(leaf, **on) * variance,
}


def covariance_function(kernel: kernels.Kernel, n_inputs: int, values: Mapping[str, Any]) -> cov.Covariance:
    """The kernel in PyMC, with each parameter taken by name from `values`, which are tensors."""

    def translate(prefix: str, leaf: kernels.Leaf) -> cov.Covariance:
        on = {"input_dim": n_inputs, "active_dims": leaf.columns}
        return _COVARIANCES[leaf.type](leaf, on, *(values[prefix + name] for name in leaf.names))

    return fold(kernel, map(translate, kernel.prefixes, kernel.for_inputs(n_inputs).leaves))
