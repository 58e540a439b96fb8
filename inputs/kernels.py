"""Kernels as plain, immutable descriptions. The reference and the fast code each do their own arithmetic.

Below, ``r`` is the Euclidean distance after dividing each input by its length scale.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from kensan.inputs.errors import InputError
from kensan.inputs.parameters import Array, Value, checked, known_names


class Kernel:
    """A covariance function. Combine kernels with ``+`` and ``*``."""

    #: The kernel's ``type`` in the protocol.
    type: ClassVar[str]

    def __add__(self, other: "Kernel") -> "Sum":
        return Sum((self, other))

    def __mul__(self, other: "Kernel") -> "Product":
        return Product((self, other))

    # So that a number on the left gets the same explanation as one on the right.
    __radd__, __rmul__ = __add__, __mul__

    @property
    def leaves(self) -> tuple["Leaf", ...]:
        """The simple kernels inside this one, from left to right."""
        raise NotImplementedError

    def with_leaves(self, leaves: Iterator["Leaf"]) -> Self:
        """The same sums and products, over other leaves."""
        raise NotImplementedError

    def to_json(self) -> dict[str, Any]:
        """The protocol's form, which :func:`from_json` reads."""
        raise NotImplementedError

    @property
    def prefixes(self) -> tuple[str, ...]:
        """What stands before each leaf's parameter names: nothing if it is alone, else type and position."""
        if isinstance(self, Leaf):
            return ("",)
        return tuple(f"{leaf.type}_{position}." for position, leaf in enumerate(self.leaves))

    @property
    def parameters(self) -> dict[str, Value]:
        """Every parameter by name: ``lengthscale`` in a simple kernel, ``rbf_0.lengthscale`` in others."""
        named = zip(self.prefixes, self.leaves, strict=True)
        return {prefix + name: getattr(leaf, name) for prefix, leaf in named for name in leaf.names}

    @property
    def free_parameters(self) -> dict[str, Value]:
        """The parameters that are not held fixed. They key the gradient."""
        named = zip(self.prefixes, self.leaves, strict=True)
        fixed = {prefix + name for prefix, leaf in named for name in leaf.fixed}
        return {name: value for name, value in self.parameters.items() if name not in fixed}

    def with_parameters(self, values: Mapping[str, Value]) -> Self:
        """A copy with the named parameters changed."""
        known_names(values, self.parameters, "The kernel")
        changes: list[dict[str, Any]] = [
            {name: values[prefix + name] for name in leaf.names if prefix + name in values}
            for prefix, leaf in zip(self.prefixes, self.leaves, strict=True)
        ]
        return self.with_leaves(replace(leaf, **new) for leaf, new in zip(self.leaves, changes, strict=True))

    def held_fixed(self) -> Self:
        """A copy with every parameter held fixed."""
        return self.with_leaves(replace(leaf, fixed=leaf.names) for leaf in self.leaves)

    def for_inputs(self, n_inputs: int, names: Sequence[str] | None = None) -> Self:
        """Check the kernel against the data, and return it with every leaf's columns as positions."""
        return self.with_leaves(leaf.located(n_inputs, names) for leaf in self.leaves)


@dataclass(frozen=True, repr=False)
class Leaf(Kernel):
    """A simple kernel.

    It reads the ``columns`` of the input (positions or a DataFrame's names; by default all),
    and fitting leaves the parameters named in ``fixed`` alone.
    """

    columns: Sequence[int | str] | None = field(default=None, kw_only=True)
    fixed: Sequence[str] = field(default=(), kw_only=True)

    #: The positive parameters, in order.
    names: ClassVar[tuple[str, ...]]
    #: Those that may hold one number for each column.
    per_input: ClassVar[tuple[str, ...]] = ("lengthscale", "period")

    def __post_init__(self) -> None:
        owner = type(self).__name__
        for name in self.names:
            value = checked(f"{owner}'s {name}", getattr(self, name), many=name in self.per_input)
            object.__setattr__(self, name, value)
        object.__setattr__(self, "fixed", known_names(self.fixed, self.names, owner))
        if self.columns is not None:
            object.__setattr__(self, "columns", _checked_columns(self.columns, owner))

    def __repr__(self) -> str:
        in_order = sorted(fields(self), key=lambda item: bool(item.kw_only))
        given = {item.name: getattr(self, item.name) for item in in_order}
        shown = ", ".join(f"{name}={value!r}" for name, value in given.items() if value not in (None, ()))
        return f"{type(self).__name__}({shown})"

    @property
    def leaves(self) -> tuple["Leaf", ...]:
        return (self,)

    def with_leaves(self, leaves: Iterator[Any]) -> Self:
        return next(leaves)

    def to_json(self) -> dict[str, Any]:
        given = {item.name: getattr(self, item.name) for item in fields(self) if item.name != "columns"}
        own = {"type": self.type} | {name: np.array(value).tolist() for name, value in given.items() if value}
        # A type of its own, so that a program that cannot choose columns declines instead of ignoring them.
        return own if self.columns is None else {"type": "columns", "columns": [*self.columns], "kernel": own}

    def located(self, n_inputs: int, names: Sequence[str] | None) -> Self:
        owner = type(self).__name__
        positions: dict[int | str, int] = {name: position for position, name in enumerate(names or ())}
        positions |= {position: position for position in range(n_inputs)}
        columns = range(n_inputs) if self.columns is None else self.columns
        for column in columns:
            if column not in positions:
                have = f"the columns {list(names)}" if names else f"{n_inputs} unnamed column(s)"
                raise InputError(f"{owner} reads column {column!r}, but the input has {have}.")
        for name in self.names:
            value = getattr(self, name)
            if isinstance(value, tuple) and len(value) != len(columns):
                raise InputError(f"{owner} has {len(value)} values of {name} for {len(columns)} column(s).")
        return replace(self, columns=[positions[column] for column in columns])


def _checked_columns(columns: Any, owner: str) -> tuple[int | str, ...]:
    listed = list(columns) if np.iterable(columns) and not isinstance(columns, str) else [columns]
    valid = all(isinstance(c, str) or (isinstance(c, Integral) and not isinstance(c, bool)) for c in listed)
    if not listed or not valid or len(set(listed)) < len(listed):
        raise InputError(f"{owner}'s columns must be distinct positions or names, not {columns!r}.")
    return tuple(str(column) if isinstance(column, str) else int(column) for column in listed)


@dataclass(frozen=True, repr=False)
class Stationary(Leaf):
    """A kernel that depends only on the difference between its inputs."""

    variance: float = 1.0
    lengthscale: Value = 1.0
    names: ClassVar[tuple[str, ...]] = ("variance", "lengthscale")


class RBF(Stationary):
    """``variance exp(-r² / 2)``"""

    type = "rbf"


class Matern12(Stationary):
    """``variance exp(-r)``"""

    type = "matern12"


class Matern32(Stationary):
    """``variance (1 + √3 r) exp(-√3 r)``"""

    type = "matern32"


class Matern52(Stationary):
    """``variance (1 + √5 r + 5 r² / 3) exp(-√5 r)``"""

    type = "matern52"


@dataclass(frozen=True, repr=False)
class RationalQuadratic(Stationary):
    """``variance (1 + r² / (2 shape))^(-shape)``"""

    shape: float = 1.0
    type = "rational_quadratic"
    names = ("variance", "lengthscale", "shape")


@dataclass(frozen=True, repr=False)
class Periodic(Stationary):
    """``variance exp(-2 Σ_j sin²(π (x_j - x'_j) / period_j) / lengthscale_j²)``, a product over axes."""

    period: Value = 1.0
    type = "periodic"
    names = ("variance", "lengthscale", "period")


@dataclass(frozen=True, repr=False)
class Linear(Leaf):
    """``variance xᵀx'``"""

    variance: float = 1.0
    type = "linear"
    names = ("variance",)


@dataclass(frozen=True, repr=False)
class Constant(Leaf):
    """``variance``, whatever the inputs."""

    variance: float = 1.0
    type = "constant"
    names = ("variance",)


@dataclass(frozen=True, repr=False)
class PRML(Leaf):
    """``t0 exp(-t1 |x - x'|² / 2) + t2 + t3 xᵀx'`` (Bishop, section 6.4)."""

    t0: float = 1.0
    t1: float = 1.0
    t2: float = 1.0
    t3: float = 1.0
    type = "prml"
    names = ("t0", "t1", "t2", "t3")


@dataclass(frozen=True, repr=False)
class Basis(Leaf):
    """``variance b(x)ᵀ Σ b(x')``: Bayesian linear regression on b(x), with weights ``N(0, variance Σ)``.

    ``functions`` maps n x p inputs to the n x m values of b, and ``covariance`` is Σ (by default I).
    Code is never saved or sent. To do either, put the values of b in columns of the input and leave
    ``functions`` out: b(x) is then the chosen columns themselves.
    """

    functions: Callable[[Array], ArrayLike] | None = None
    variance: float = 1.0
    covariance: ArrayLike | None = None
    type = "basis"
    names = ("variance",)

    def __post_init__(self) -> None:
        super().__post_init__()
        if not (self.functions is None or callable(self.functions)):
            raise InputError("Basis's functions must be one callable from n x p inputs to n x m values.")
        if self.covariance is not None:
            object.__setattr__(self, "covariance", _checked_covariance(self.covariance))

    def to_json(self) -> dict[str, Any]:
        if self.functions is not None:
            raise InputError(
                "A Basis kernel's functions are code, which is never saved or sent. "
                "Put their values in columns of the input and use Basis(columns=[...])."
            )
        return super().to_json()


def _checked_covariance(covariance: Any) -> tuple[tuple[float, ...], ...]:
    message = "Basis's covariance must be a symmetric, positive semi-definite matrix."
    try:
        matrix = np.array(covariance, dtype=float)
        eigenvalues = np.linalg.eigvalsh(matrix)
    except (TypeError, ValueError) as error:
        raise InputError(message) from error
    if matrix.ndim != 2 or not matrix.size or not np.isfinite(matrix).all():
        raise InputError(message)
    rounding = 1e-12 * np.abs(eigenvalues).max()
    if eigenvalues[0] < -rounding or np.abs(matrix - matrix.T).max() > rounding:
        raise InputError(message)
    return tuple(map(tuple, matrix.tolist()))


@dataclass(frozen=True, repr=False)
class Composite(Kernel):
    """Several ``kernels`` joined by one operation."""

    kernels: Sequence[Kernel]

    def __post_init__(self) -> None:
        if not self.kernels or not all(isinstance(kernel, Kernel) for kernel in self.kernels):
            raise InputError(f"A {self.type} takes kernels only; for a number, use kernels.Constant.")
        groups = (k.kernels if isinstance(k, type(self)) else [k] for k in self.kernels)
        object.__setattr__(self, "kernels", tuple(kernel for group in groups for kernel in group))

    @property
    def leaves(self) -> tuple[Leaf, ...]:
        return tuple(leaf for kernel in self.kernels for leaf in kernel.leaves)

    def with_leaves(self, leaves: Iterator[Leaf]) -> Self:
        return type(self)([kernel.with_leaves(leaves) for kernel in self.kernels])

    def to_json(self) -> dict[str, Any]:
        return {"type": self.type, "kernels": [kernel.to_json() for kernel in self.kernels]}


class Sum(Composite):
    """``k1(x, x') + k2(x, x') + ...``"""

    type = "sum"

    def __repr__(self) -> str:
        return " + ".join(map(repr, self.kernels))


class Product(Composite):
    """``k1(x, x') k2(x, x') ...``"""

    type = "product"

    def __repr__(self) -> str:
        return " * ".join(f"({k!r})" if isinstance(k, Sum) else repr(k) for k in self.kernels)


_LEAVES = RBF, Matern12, Matern32, Matern52, RationalQuadratic, Periodic, Linear, Constant, PRML, Basis
#: Every kernel by its protocol type.
TYPES: dict[str, Any] = {kernel.type: kernel for kernel in (*_LEAVES, Sum, Product)}


def from_json(description: Any) -> Kernel:
    """Read the protocol's form of a kernel, such as ``{"type": "rbf", "variance": 1, "lengthscale": 2}``."""
    kind = description.get("type") if isinstance(description, Mapping) else None
    if kind == "columns":
        inner = from_json(description.get("kernel"))
        if not isinstance(inner, Leaf) or inner.columns or not description.get("columns"):
            raise InputError("A kernel of type columns holds a list of columns and one simple kernel.")
        return replace(inner, columns=description["columns"])
    if not isinstance(kind, str) or kind not in TYPES:
        raise InputError(f"A kernel's type must be columns, {', '.join(TYPES)}; got {description!r:.80}.")
    given = {name: value for name, value in description.items() if name != "type"}
    known_names(given, [item.name for item in fields(TYPES[kind])], f"The kernel {kind}")
    if issubclass(TYPES[kind], Composite):
        parts = given.get("kernels")
        return TYPES[kind]([from_json(part) for part in parts] if isinstance(parts, list) else [])
    return TYPES[kind](**given)
