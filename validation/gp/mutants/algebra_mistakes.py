"""Mistakes in solving, in predicting, and in the likelihood and its gradient."""

from typing import Any

import numpy as np
from scipy.linalg import cho_solve

from kensan.inputs.parameters import Array
from kensan.validation.gp.mutants.plain import KernelJson, PlainGP


class UpperFactorAsLower(PlainGP):
    description = "the upper Cholesky factor were used as the lower one"
    forms = ("in a general solve", "in a triangular solve")

    def solve(self, covariance: Array, right: Array) -> Array:
        upper = np.linalg.cholesky(covariance).T
        if self.form == "in a triangular solve":
            return cho_solve((upper, True), right)
        return np.linalg.solve(upper.T, np.linalg.solve(upper, right))


class ExplicitInverse(PlainGP):
    description = "the covariance matrix were inverted explicitly, which loses digits that a solve keeps"
    forms = ("by LU", "by Cholesky")

    @staticmethod
    def may_have_rounded(answer: Array) -> bool:
        return True

    def solve(self, covariance: Array, right: Array) -> Array:
        invert = np.linalg.solve if self.form == "by LU" else super().solve
        return invert(covariance, np.eye(len(covariance))) @ right


class ObservedVarianceForLatent(PlainGP):
    description = "the variance were that of a new observation, noise included, not that of the latent f"

    def predict(self, kernel: KernelJson, noise: float, x: Array, y: Array, x_new: Array) -> dict[str, Any]:
        reply = super().predict(kernel, noise, x, y, x_new)
        observed = reply["covariance"] + noise * np.eye(len(x_new))
        return reply | {"variance": observed.diagonal(), "covariance": observed}


class SdForVariance(PlainGP):
    description = "the standard deviation were given for the variance"

    def predict(self, kernel: KernelJson, noise: float, x: Array, y: Array, x_new: Array) -> dict[str, Any]:
        reply = super().predict(kernel, noise, x, y, x_new)
        return reply | {"variance": np.sqrt(abs(reply["variance"]))}


class VarianceNotScaledBack(PlainGP):
    description = "y were standardised, and the variance were not scaled back to its units"
    #: The degrees of freedom taken from y's sd, and the power of that sd that is missing.
    forms = ((0, 2), (1, 2), (0, 1), (1, 1))

    def predict(self, kernel: KernelJson, noise: float, x: Array, y: Array, x_new: Array) -> dict[str, Any]:
        reply, (ddof, power) = super().predict(kernel, noise, x, y, x_new), self.form
        scale = y.std(ddof=ddof) ** power if np.ptp(y) else 1.0
        return reply | {name: reply[name] / scale for name in ("variance", "covariance")}


class OutputsCentred(PlainGP):
    description = "y were centred or standardised, so that the prior mean is its average and not zero"

    def predict(self, kernel: KernelJson, noise: float, x: Array, y: Array, x_new: Array) -> dict[str, Any]:
        reply = super().predict(kernel, noise, x, y - y.mean(), x_new)
        return reply | {"mean": reply["mean"] + y.mean()}

    def likelihood(self, kernel: KernelJson, noise: float, x: Array, y: Array) -> dict[str, Any]:
        return super().likelihood(kernel, noise, x, y - y.mean())


class SubsetOfData(PlainGP):
    description = "only the first thousand or so observations were used to predict"
    forms = (1000, 1024)
    at_scale = True

    def predict(self, kernel: KernelJson, noise: float, x: Array, y: Array, x_new: Array) -> dict[str, Any]:
        return super().predict(kernel, noise, x[: self.form], y[: self.form], x_new)


class _WrongDensity(PlainGP):
    """A form is the factors on ``yᵀC⁻¹y``, ``log det C`` and ``n log 2π``, each of which should be -1/2."""

    def log_density(self, fit: float, log_determinant: float, n: int) -> float:
        return np.dot(self.form, [fit, log_determinant, n * np.log(2 * np.pi)])


class FitTermWrongSign(_WrongDensity):
    description = "the term yᵀC⁻¹y / 2 were added to the log likelihood, not subtracted"
    forms = ((0.5, -0.5, -0.5),)


class LogDeterminantHalved(_WrongDensity):
    description = "the log determinant were halved: the sum of log L_ii is already half of it"
    forms = ((-0.5, -0.25, -0.5),)


class LogDeterminantDoubled(_WrongDensity):
    description = "the log determinant were doubled, or its factor of 1/2 were missing"
    forms = ((-0.5, -1, -0.5),)


class LogDeterminantWrongSign(_WrongDensity):
    description = "the log determinant had the wrong sign"
    forms = ((-0.5, 0.5, -0.5),)


class TwoPiDropped(_WrongDensity):
    description = "the term n/2 log 2π were dropped"
    forms = ((-0.5, -0.5, 0),)


class LikelihoodNegated(_WrongDensity):
    description = "the negative log likelihood were given"
    forms = ((0.5, 0.5, 0.5),)


class TwoPiOnce(PlainGP):
    description = "log 2π / 2 were subtracted once, not once for each observation"

    def log_density(self, fit: float, log_determinant: float, n: int) -> float:
        return super().log_density(fit, log_determinant, 1)


class LogFactorTwice(PlainGP):
    description = "the gradient were multiplied by the parameter twice, on the way to log parameters"

    def slope(self, outer: Array, change: Array, parameter: float) -> float:
        return super().slope(outer, change, parameter) * parameter


class LogFactorMissing(PlainGP):
    description = "the gradient were in the parameters themselves, not in their logarithms"

    def slope(self, outer: Array, change: Array, parameter: float) -> float:
        return super().slope(outer, change, parameter) / parameter


class GradientDoubled(PlainGP):
    description = "the gradient were doubled: its 1/2 is missing, or it is in the log of a standard deviation"

    def slope(self, outer: Array, change: Array, parameter: float) -> float:
        return 2 * super().slope(outer, change, parameter)


class GradientNegated(PlainGP):
    description = "the gradient were that of the negative log likelihood"

    def slope(self, outer: Array, change: Array, parameter: float) -> float:
        return -super().slope(outer, change, parameter)


class MeanNotAddedBack(PlainGP):
    description = "the prior mean were taken from y, and not added back to the prediction"

    def trend(self, mean: dict[str, Any], points: Array, observed: bool) -> Array:
        return super().trend(mean, points, observed) * observed


class MeanNotSubtracted(PlainGP):
    description = "the prior mean were added to the prediction, but not taken from y"

    def trend(self, mean: dict[str, Any], points: Array, observed: bool) -> Array:
        return super().trend(mean, points, observed) * (not observed)


class MeanIgnored(PlainGP):
    description = "the prior mean were ignored"

    def trend(self, mean: dict[str, Any], points: Array, observed: bool) -> Array:
        return np.zeros(len(points))


class TraceTermDropped(PlainGP):
    description = "the bound lacked its trace term, which makes it the DTC likelihood"

    def trace_term(self, trace: float) -> float:
        return 0.0


class TraceTermMisweighted(PlainGP):
    description = "the bound's trace term had the wrong sign, or lacked its 1/2"
    forms = (1.0, -0.5)

    def trace_term(self, trace: float) -> float:
        return self.form * trace


class SubsetOfRegressors(PlainGP):
    description = "the sparse variance lacked K** - Q**, which makes it that of a subset of regressors"

    def sparse_prior(self, exact: Array, approximate: Array) -> Array:
        return approximate


class FitcForVfe(TraceTermDropped):
    description = (
        "the diagonal of K - Q were added to the noise, which is FITC and not Titsias' approximation"
    )

    def sparse_noise(self, noise: float, missed: Array) -> Array:
        return noise + missed
