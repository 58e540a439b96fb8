"""The mean function of a Gaussian process, as a plain description."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any, ClassVar, Self

from kensan.inputs.errors import InputError
from kensan.inputs.parameters import Value, checked, known_names


@dataclass(frozen=True)
class Mean:
    """A mean function. Fitting leaves the parameters named in ``fixed`` alone."""

    fixed: Sequence[str] = field(default=(), kw_only=True)

    type: ClassVar[str]
    names: ClassVar[tuple[str, ...]] = ()

    def __post_init__(self) -> None:
        for name in self.names:
            value = checked(f"The mean's {name}", getattr(self, name), positive=False, many=name == "slopes")
            object.__setattr__(self, name, value)
        object.__setattr__(self, "fixed", known_names(self.fixed, self.names, f"The {self.type} mean"))

    @property
    def parameters(self) -> dict[str, Value]:
        """Every parameter by name: ``mean.intercept`` and ``mean.slopes``, where the mean has them."""
        return {f"mean.{name}": getattr(self, name) for name in self.names}

    @property
    def free_parameters(self) -> dict[str, Value]:
        return {f"mean.{name}": getattr(self, name) for name in self.names if name not in self.fixed}

    def with_parameters(self, values: Mapping[str, Any]) -> Self:
        known_names(values, self.parameters, f"The {self.type} mean")
        return replace(self, **{name.removeprefix("mean."): value for name, value in values.items()})

    def for_inputs(self, n_inputs: int) -> Self:
        """Check the mean against the data, and return it with a slope for each input if it has slopes."""
        return self

    def to_json(self) -> dict[str, Any]:
        given = {name: getattr(self, name) for name in (*self.names, "fixed")}
        return {"type": self.type} | {k: list(v) if isinstance(v, tuple) else v for k, v in given.items()}


class Zero(Mean):
    """``m(x) = 0``"""

    type = "zero"


@dataclass(frozen=True)
class Constant(Mean):
    """``m(x) = intercept``"""

    intercept: float = 0.0
    type = "constant"
    names = ("intercept",)


@dataclass(frozen=True)
class Linear(Mean):
    """``m(x) = intercept + slopesᵀx``. One number for ``slopes`` stands for that slope on every input."""

    intercept: float = 0.0
    slopes: Value = 0.0
    type = "linear"
    names = ("intercept", "slopes")

    def for_inputs(self, n_inputs: int) -> Self:
        if isinstance(self.slopes, float):
            return replace(self, slopes=(self.slopes,) * n_inputs)
        if len(self.slopes) != n_inputs:
            raise InputError(f"The mean has {len(self.slopes)} slopes for {n_inputs} column(s).")
        return self


TYPES = {mean.type: mean for mean in (Zero, Constant, Linear)}


def from_json(description: Any) -> Mean:
    """Read what :meth:`Mean.to_json` wrote, such as ``{"type": "constant", "intercept": 3.5}``."""
    kind = description.get("type") if isinstance(description, Mapping) else None
    if not isinstance(kind, str) or kind not in TYPES:
        raise InputError(f"A mean's type must be one of {', '.join(TYPES)}; got {description!r:.80}.")
    given = {name: value for name, value in description.items() if name != "type"}
    known_names(given, [item.name for item in fields(TYPES[kind])], f"The {kind} mean")
    return TYPES[kind](**given)
