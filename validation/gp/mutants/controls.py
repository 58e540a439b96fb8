"""Implementations that look unusual and are right. The checks must never fail them."""

from typing import Any

import numpy as np
from scipy.linalg import solve_triangular

from kensan.inputs.parameters import Array
from kensan.validation.gp.mutants.plain import KernelJson, PlainGP
from kensan.validation.gp.problem import LIKELIHOOD, PREDICT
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


class SolvedByQr(PlainGP):
    description = "solved by a QR factorisation"

    def solve(self, covariance: Array, right: Array) -> Array:
        orthogonal, upper = np.linalg.qr(covariance)
        return solve_triangular(upper, orthogonal.T @ right)

    def log_determinant(self, covariance: Array) -> float:
        return np.log(abs(np.linalg.qr(covariance, "r").diagonal())).sum()


class OneObservationAfterAnother(PlainGP):
    description = "conditioned on one observation after another, as a Kalman filter is"

    def predict(self, kernel: KernelJson, noise: float, x: Array, y: Array, x_new: Array) -> dict[str, Any]:
        points = np.concatenate([x, x_new])
        mean, covariance = np.zeros(len(points)), self.kernel(kernel, points, points)
        for observed in y:
            gain = covariance[1:, 0] / (covariance[0, 0] + noise)
            mean = mean[1:] + gain * (observed - mean[0])
            covariance = covariance[1:, 1:] - np.outer(gain, covariance[0, 1:])
        return {"mean": mean, "variance": covariance.diagonal(), "covariance": covariance}


class OutputsStandardised(PlainGP):
    description = "y standardised and the answers scaled back, with its average solved for apart"

    def solve(self, covariance: Array, right: Array) -> Array:
        centre, scale = right[:, 0].mean(), right[:, 0].std() or 1.0
        sides = np.column_stack([np.ones(len(right)), (right[:, 0] - centre) / scale, right[:, 1:] / scale])
        solved = super().solve(covariance / scale**2, sides) / scale
        return np.column_stack([solved[:, 1] + solved[:, 0] * centre / scale, solved[:, 2:]])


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
        if request["task"] not in (PREDICT, LIKELIHOOD):
            return {"unsupported": "no means or inducing points"}
        if request["kernel"]["type"] != "rbf" or isinstance(request["kernel"]["lengthscale"], list):
            return {"unsupported": "only the RBF kernel with one length scale"}
        reply = super().answer(request)
        return {name: reply[name] for name in reply.keys() - {"covariance", "gradient"}}
