"""Implementations that look unusual and are right. The checks must never fail them."""

from typing import Any

import numpy as np

from kensan.validation.gp.mutants.plain import Array, PlainGP
from kensan.validation.protocol.messages import Request


class SolvedByLu(PlainGP):
    description = "solved by an LU factorisation"

    def solve(self, covariance: Array, right: Array) -> Array:
        return np.linalg.solve(covariance, right)

    def log_determinant(self, covariance: Array) -> float:
        return np.linalg.slogdet(covariance).logabsdet


class SolvedByEigenvectors(PlainGP):
    description = "solved by an eigendecomposition"

    def solve(self, covariance: Array, right: Array) -> Array:
        values, vectors = np.linalg.eigh(covariance)
        return vectors @ (vectors.T @ right / values[:, None])

    def log_determinant(self, covariance: Array) -> float:
        return np.log(np.linalg.eigvalsh(covariance)).sum()


class UnblockedElimination(PlainGP):
    description = "solved one row at a time, with no LAPACK and no pivoting"

    def solve(self, covariance: Array, right: Array) -> Array:
        upper, solution = np.hsplit(_eliminate(np.hstack([covariance, right])), [len(covariance)])
        for i in reversed(range(len(upper))):
            solution[i] /= upper[i, i]
            solution[:i] -= np.outer(upper[:i, i], solution[i])
        return solution

    def log_determinant(self, covariance: Array) -> float:
        return np.log(_eliminate(covariance.copy()).diagonal()).cumsum()[-1]


def _eliminate(rows: Array) -> Array:
    for i in range(len(rows)):
        rows[i + 1 :, i:] -= np.outer(rows[i + 1 :, i] / rows[i, i], rows[i, i:])
    return rows


class InputsScaledFirst(PlainGP):
    description = "inputs divided by the length scale before they are subtracted"

    def squared_distance(self, a: Array, b: Array, lengthscale: Array) -> Array:
        return super().squared_distance(a * (1 / lengthscale), b * (1 / lengthscale), np.array(1.0))


class RbfOnly(PlainGP):
    description = "only the RBF kernel with one length scale, and no covariance or gradient"

    def answer(self, request: Request) -> dict[str, Any]:
        if request["kernel"]["type"] != "rbf" or isinstance(request["kernel"]["lengthscale"], list):
            return {"unsupported": "only the RBF kernel with one length scale"}
        reply = super().answer(request)
        return {name: reply[name] for name in reply.keys() - {"covariance", "gradient"}}
