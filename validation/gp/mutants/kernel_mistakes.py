"""Mistakes in the kernel and the noise."""

from typing import Any

import numpy as np

from kensan.inputs.parameters import Array
from kensan.validation.gp.mutants.plain import KernelJson, PlainGP


class NoiseSdAsVariance(PlainGP):
    description = "the noise's standard deviation were put on the diagonal, in place of its variance"

    def noise(self, variance: Any) -> Any:
        return variance**0.5


class NoiseSquared(PlainGP):
    description = "the noise variance were taken for a standard deviation, and squared"

    def noise(self, variance: Any) -> Any:
        return variance**2


class HiddenJitter(PlainGP):
    description = "a hidden jitter were added to the diagonal"
    forms = (1e-6, 1e-3, 1e-4, 1e-5, 1e-7, 1e-8, 1e-9, 1e-10, 1e-11, 1e-12, 2**-26)

    def noise(self, variance: Any) -> Any:
        return variance + self.form


class NoiseOnEqualInputs(PlainGP):
    description = "observations at equal inputs shared their noise"

    def covariance(self, kernel: KernelJson, noise: float, x: Array) -> Array:
        return self.kernel(kernel, x, x) + noise * (x[:, None] == x).all(axis=2)

    def solve(self, covariance: Array, right: Array) -> Array:
        return np.linalg.lstsq(covariance, right)[0]

    def log_determinant(self, covariance: Array) -> float:
        return np.log(np.linalg.svdvals(covariance).clip(1e-300)).sum()


class AmplitudeNotSquared(PlainGP):
    description = "the kernel's amplitude were not squared: the root of the variance multiplies it"

    def amplitude(self, variance: Any) -> Any:
        return variance**0.5


class VarianceSquared(PlainGP):
    description = "the kernel's variance were taken for an amplitude, and squared"

    def amplitude(self, variance: Any) -> Any:
        return variance**2


class LengthscaleNotSquared(PlainGP):
    description = "the squared distance were divided by the length scale, not by its square"

    def squared_distance(self, a: Array, b: Array, lengthscale: Array) -> Array:
        return super().squared_distance(a, b, lengthscale**0.5)


class FirstLengthscaleOnly(PlainGP):
    description = "the first length scale were used for every input"

    def squared_distance(self, a: Array, b: Array, lengthscale: Array) -> Array:
        return super().squared_distance(a, b, lengthscale.flat[0])


class FirstInputOnly(PlainGP):
    description = "distances were measured along the first input only"

    def squared_distance(self, a: Array, b: Array, lengthscale: Array) -> Array:
        return super().squared_distance(a[:, :1], b[:, :1], lengthscale.flat[0])


class HalfMissing(PlainGP):
    description = "the 1/2 were missing from the RBF kernel's exponent"

    def rbf(self, r2: Array) -> Array:
        return np.exp(-r2)


class WrongMatern52Coefficient(PlainGP):
    description = "a coefficient of the Matern 5/2 kernel were wrong"
    #: Of r and of r² in the polynomial, and of r in the exponent.
    forms = (
        *((5**0.5, second, 5**0.5) for second in (1 / 3, 0, 1, 3 / 5, 5**0.5 / 3, 5 / 2, 5)),
        *((first, 5 / 3, rate) for first, rate in ((3**0.5, 3**0.5), (3**0.5, 5**0.5), (5, 5), (1, 5**0.5))),
        (1, 1 / 3, 1),
    )

    def matern52(self, r: Array) -> Array:
        first, second, rate = self.form
        return (1 + first * r + second * r**2) * np.exp(-rate * r)


class WrongMatern32Coefficient(PlainGP):
    description = "a coefficient of the Matern 3/2 kernel were wrong"
    #: Of r in the polynomial and in the exponent.
    forms = (
        (1, 1),
        (3, 3),
        (1.5**0.5, 1.5**0.5),
        (2**0.5, 2**0.5),
        (5**0.5, 5**0.5),
        (1, 3**0.5),
        (3**0.5, 1),
    )

    def matern32(self, r: Array) -> Array:
        first, rate = self.form
        return (1 + first * r) * np.exp(-rate * r)


class PaddedRoot(PlainGP):
    description = "a small constant were added to the squared distance before its root is taken"
    forms = (1e-12, 1e-6, 1e-8, 1e-10, 1e-16)

    def distance(self, r2: Array) -> Array:
        return np.sqrt(r2 + self.form)


class WrongPeriodicFactor(PlainGP):
    description = "the periodic kernel's exponent had 1/2 or 1 where it should have 2"
    forms = (0.5, 1.0)

    def periodic(self, squared_sines: Array) -> Array:
        return np.exp(-self.form * squared_sines)


class ExpandedDistances(PlainGP):
    description = "squared distances were expanded as |x|² + |x'|² - 2 x·x', which cancels"
    forms = ("scaled first", "scaled last", "centred first")

    @staticmethod
    def may_have_rounded(answer: Array) -> bool:
        return True

    def squared_distance(self, a: Array, b: Array, lengthscale: Array) -> Array:
        centre = a.mean(axis=0) if self.form == "centred first" else 0
        last = lengthscale.flat[0] if self.form == "scaled last" else 1
        a, b = ((x - centre) / (lengthscale / last) for x in (a, b))
        r2 = np.sum(a**2, axis=1)[:, None] + np.sum(b**2, axis=1) - 2 * a @ b.T
        return np.where(r2.real > 0, r2, 0) / last**2


class SinglePrecision(PlainGP):
    description = "the kernel were computed in single precision"

    @staticmethod
    def may_have_rounded(answer: Array) -> bool:
        return np.allclose(answer, answer.astype(np.float32), rtol=1e-14, atol=0)

    def kernel(self, kernel: KernelJson, a: Array, b: Array) -> Array:
        values = super().kernel(kernel, *(x.astype(np.float32).astype(float) for x in (a, b)))
        return values if np.iscomplexobj(values) else values.astype(np.float32).astype(float)


class CachedKernelChangedInPlace(PlainGP):
    description = "the noise were added in place to a cached kernel matrix, which is then used again"
    stateful = True
    cached: tuple[str, Array] = ("", np.empty(0))

    def covariance(self, kernel: KernelJson, noise: float, x: Array) -> Array:
        key, matrix = self.cached
        if key != repr((kernel, x.tolist())):
            matrix = self.kernel(kernel, x, x)
            self.cached = repr((kernel, x.tolist())), matrix
        matrix += noise * np.eye(len(x))
        return matrix


class StaleFactor(PlainGP):
    description = "the covariance matrix were cached by its inputs, and kept when the parameters change"
    stateful = True
    cached: tuple[list[Any], Array] = ([], np.empty(0))

    def covariance(self, kernel: KernelJson, noise: float, x: Array) -> Array:
        if self.cached[0] != x.tolist():
            self.cached = x.tolist(), super().covariance(kernel, noise, x)
        return self.cached[1]
