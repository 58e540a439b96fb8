"""The types that pass between the engine and an implementation."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

PROTOCOL_VERSION = 1

#: Plain JSON values only, so that it can be written out as it is.
type Request = dict[str, Any]


@dataclass(frozen=True)
class Declined:
    """The reply ``{"unsupported": reason}``."""

    reason: str


#: Every field as an array of the shape that the request calls for; a GP's ``gradient`` as a dict of them.
type Reply = dict[str, NDArray[Any] | Any] | Declined

#: Answers a batch of requests, in order, with replies whose form has been verified.
type Implementation = Callable[[Sequence[Request]], list[Reply]]


class ProgramError(Exception):
    """The implementation broke the protocol, so there is no verdict. The command line exits with status 2."""
