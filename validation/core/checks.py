"""What a check is, and what it is given."""

import pkgutil
from collections.abc import Callable, Generator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from kensan.validation.core.relaxations import Relaxations
from kensan.validation.core.results import Result
from kensan.validation.protocol.messages import Reply, Request

#: It yields a batch of requests, is sent their replies, and so on until it has what it returns.
type Asking[T] = Generator[list[Request], list[Reply], T]
#: A check in progress.
type Dialogue = Asking[Result]


class Round(NamedTuple):
    """The requests of all checks that travelled together, less those declined, and the time they took."""

    requests: list[Request]
    seconds: float


@dataclass(frozen=True)
class Context:
    """What a check is given. `level` is the most often that it may fail a right implementation."""

    rng: np.random.Generator
    level: float
    thorough: bool
    relaxations: Relaxations = field(default_factory=Relaxations)
    #: The run's rounds so far, from which a check can size its problems to the program's speed.
    rounds: list[Round] = field(default_factory=list)


@dataclass(frozen=True)
class Check:
    """One test of an implementation, which ends in a result."""

    name: str
    run: Callable[[Context], Dialogue | Result]
    #: Its claim on the false-alarm budget, relative to the other checks; 0 if it is deterministic.
    weight: float = 0.0
    #: It tests sampling or prediction. A run in which no such check passes is no pass.
    essential: bool = False


def deferred(place: str, *arguments: Any) -> Callable[[Context], Any]:
    """Runs the function at ``"module:name"``, which is imported only then, on `arguments` and the context."""
    return lambda context: pkgutil.resolve_name(place)(*arguments, context)
