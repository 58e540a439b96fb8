"""One regression problem, as the protocol poses it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from kensan.inputs.kernels import Kernel
from kensan.inputs.means import Mean
from kensan.inputs.parameters import Array
from kensan.reference.gp.formulas import pairwise
from kensan.validation.protocol.messages import PROTOCOL_VERSION, Request

PREDICT = "gp.predict"
LIKELIHOOD = "gp.log_marginal_likelihood"
WITH_MEAN = "gp.with_mean"
INDUCING = "gp.inducing"


@dataclass(frozen=True, eq=False, repr=False)
class Problem:
    """A GP, n observations `y` at the n x p inputs `x`, and the m x p inputs to predict at."""

    kernel: Kernel
    noise_variance: float
    x: Array
    y: Array
    x_new: Array
    mean: Mean | None = None
    inducing: Array | None = None

    @property
    def signal_variance(self) -> float:
        """The largest prior variance of f at an observation."""
        return float(pairwise(self.kernel, self.x, self.x).max())

    @property
    def trend(self) -> Callable[[Array], Array]:
        """The prior mean, as a function of the inputs."""
        intercept, slopes = (np.asarray(getattr(self.mean, name, 0.0)) for name in ("intercept", "slopes"))
        return lambda points: intercept + (points * slopes).sum(axis=1)

    def request(self, task: str) -> Request:
        request: dict[str, Any] = {
            "protocol": PROTOCOL_VERSION,
            "task": task,
            "kernel": self.kernel.to_json(),
            "noise_variance": float(self.noise_variance),
            "x": self.x.tolist(),
            "y": self.y.tolist(),
        }
        if task != LIKELIHOOD:
            request["x_new"] = self.x_new.tolist()
        if self.mean is not None:
            request["mean"] = {name: value for name, value in self.mean.to_json().items() if name != "fixed"}
        if self.inducing is not None:
            request["inducing"] = self.inducing.tolist()
        return request

    def __repr__(self) -> str:
        data = f"x={self.x.tolist()}, y={self.y.tolist()}, x_new={self.x_new.tolist()}"
        return f"Problem({self.kernel!r}, noise_variance={self.noise_variance}, {data})"


def significant(values: Any, digits: int) -> Any:
    """A number or a list of them, rounded to so many significant digits: a request that people can read."""
    return (
        [significant(value, digits) for value in values] if np.ndim(values) else float(f"{values:.{digits}g}")
    )
