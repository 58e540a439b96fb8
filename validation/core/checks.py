"""What a check is, and what it is given."""

import pkgutil
from collections.abc import Callable, Generator
from dataclasses import dataclass
from typing import Any

import numpy as np

from kensan.validation.core.results import Result
from kensan.validation.protocol.messages import Reply, Request

#: A check in progress: it yields a batch of requests, is sent their replies, and so on until it has a result.
type Dialogue = Generator[list[Request], list[Reply], Result]


@dataclass(frozen=True)
class Context:
    """What a check is given. `level` is the most often that it may fail a right implementation."""

    rng: np.random.Generator
    level: float
    thorough: bool


@dataclass(frozen=True)
class Check:
    name: str
    run: Callable[[Context], Dialogue | Result]
    #: Its claim on the false-alarm budget, relative to the other checks; 0 if it is deterministic.
    weight: float = 0.0
    #: It tests sampling or prediction. A run in which no such check passes is no pass.
    essential: bool = False


def deferred(place: str, *arguments: Any) -> Callable[[Context], Any]:
    """Runs the function at ``"module:name"``, which is imported only then, on `arguments` and the context."""
    return lambda context: pkgutil.resolve_name(place)(*arguments, context)
