"""What a Gaussian process is, before anything is computed: its kernel, noise, mean and their parameters."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from kensan.fast.gp import data
from kensan.fast.gp.kernels.covariance import Covariance
from kensan.inputs import kernels, means
from kensan.inputs.errors import InputError
from kensan.inputs.parameters import Array, known_names


class Layout:
    """Where each named parameter lies in a flat vector."""

    def __init__(self, parameters: Mapping[str, Any]) -> None:
        self.places: dict[str, int | slice] = {}
        self.size = 0
        for name, value in parameters.items():
            self.places[name] = slice(self.size, self.size + len(value)) if np.ndim(value) else self.size
            self.size += np.size(value)

    def flatten(self, parameters: Mapping[str, Any]) -> Array:
        vector = np.empty(self.size)
        for name, place in self.places.items():
            vector[place] = parameters[name]
        return vector

    def name(self, vector: Array) -> dict[str, Any]:
        return {
            name: float(vector[place]) if isinstance(place, int) else vector[place]
            for name, place in self.places.items()
        }


@dataclass(frozen=True, eq=False, init=False)
class Description:
    """The part of :class:`~kensan.fast.gp.model.GaussianProcess` that solvers and optimisers read."""

    kernel: kernels.Kernel
    noise_variance: float | Array
    mean: means.Mean
    fixed: tuple[str, ...]

    def __init__(
        self,
        kernel: kernels.Kernel,
        noise_variance: Any = 1.0,
        mean: means.Mean | str = "zero",
        fixed: Sequence[str] = (),
    ) -> None:
        if not isinstance(kernel, kernels.Kernel):
            raise InputError(f"kernel must be a kernel such as kernels.RBF(), not {kernel!r:.80}.")
        vars(self).update(
            kernel=kernel,
            noise_variance=data.noise_variance(noise_variance),
            mean=mean if isinstance(mean, means.Mean) else means.from_json({"type": mean}),
            fixed=known_names(fixed, ["noise_variance"], "Apart from its kernel and mean, the model"),
        )

    @property
    def learns_noise(self) -> bool:
        return isinstance(self.noise_variance, float) and not self.fixed

    @property
    def parameters(self) -> dict[str, Any]:
        """Every parameter by name: the kernel's, ``noise_variance``, then the mean's."""
        return {**self.kernel.parameters, "noise_variance": self.noise_variance, **self.mean.parameters}

    @property
    def free_parameters(self) -> dict[str, Any]:
        """The parameters that are not held fixed."""
        return {name: self.parameters[name] for name in (*self.layout.places, *self.mean.free_parameters)}

    def with_parameters(self, values: Mapping[str, Any]) -> Self:
        """A copy with the named parameters changed."""
        known_names(values, self.parameters, "The model")
        kernel = self.kernel.with_parameters({k: values[k] for k in self.kernel.parameters if k in values})
        mean = self.mean.with_parameters({k: values[k] for k in self.mean.parameters if k in values})
        return type(self)(kernel, values.get("noise_variance", self.noise_variance), mean, self.fixed)

    def to_json(self) -> dict[str, Any]:
        """The model as JSON values, which :meth:`from_json` reads."""
        return {
            "kernel": self.kernel.to_json(),
            "noise_variance": np.array(self.noise_variance).tolist(),
            "mean": self.mean.to_json(),
            "fixed": list(self.fixed),
        }

    @classmethod
    def from_json(cls, description: Any) -> Self:
        if not isinstance(description, Mapping):
            raise InputError(f"A GP's description must be a JSON object, not {description!r:.80}.")
        kernel, mean = kernels.from_json(description.get("kernel")), means.from_json(description.get("mean"))
        return cls(kernel, description.get("noise_variance"), mean, description.get("fixed", ()))

    @cached_property
    def layout(self) -> Layout:
        """The order of the free positive parameters in a flat vector."""
        noise = {"noise_variance": self.noise_variance} if self.learns_noise else {}
        return Layout({**self.kernel.free_parameters, **noise})

    def covariance(self, x: Array, names: data.Names) -> Covariance:
        """The kernel, prepared once for inputs with these columns."""
        prepared = vars(self).setdefault("_prepared", {})
        key = x.shape[1], names
        if key not in prepared:
            prepared[key] = Covariance(self.kernel, x, names)
        return prepared[key]
