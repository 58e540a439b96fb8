"""The ways in which a user may ask for less than an exact program in double precision."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from fnmatch import fnmatchcase
from numbers import Real

from kensan.inputs.errors import InputError

PRECISIONS = ("float64", "float32")


@dataclass(frozen=True)
class Relaxations:
    precision: str = "float64"
    #: What the program adds to the diagonal of a covariance matrix.
    jitter: float = 0.0
    #: The bias, in posterior standard deviations, that an approximate sampler may have.
    tolerate: float = 0.0
    #: Checks to leave out: parts of their names, in which ``*`` stands for anything.
    skip: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if self.precision not in PRECISIONS:
            raise InputError(f"The precision must be {' or '.join(PRECISIONS)}, not {self.precision!r}.")
        for name in ("jitter", "tolerate"):
            if not (isinstance(value := getattr(self, name), Real) and 0 <= float(value) < math.inf):
                raise InputError(f"{name} must be a number, 0 or more, not {value!r}.")
        if not all(isinstance(pattern, str) and pattern for pattern in self.skip):
            raise InputError(f"skip takes parts of the checks' names, not {self.skip!r}.")

    @property
    def single(self) -> bool:
        return self.precision == "float32"

    def in_force(self) -> list[str]:
        """The names of those that differ from their defaults."""
        return [field.name for field in fields(self) if getattr(self, field.name) != field.default]

    def options(self) -> Iterator[str]:
        """As on the command line."""
        for name in self.in_force():
            yield from (
                f"--{name} {value}" for value in (self.skip if name == "skip" else [getattr(self, name)])
            )

    def skipped(self, names: list[str]) -> set[str]:
        """A pattern that matches nothing is refused, since it is a slip."""
        matches = {pattern: {n for n in names if fnmatchcase(n, f"*{pattern}*")} for pattern in self.skip}
        for pattern, found in matches.items():
            if not found:
                raise InputError(f"No check matches skip {pattern!r}. The checks are {', '.join(names)}.")
        return set().union(*matches.values())


def as_patterns(skip: str | Sequence[str]) -> tuple[str, ...]:
    return (skip,) if isinstance(skip, str) else tuple(skip)
