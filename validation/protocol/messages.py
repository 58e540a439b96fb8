"""The types that pass between the engine and an implementation."""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

PROTOCOL_VERSION = 1

#: Controls but tab and newline, marks that turn the direction of text, and what is no character at all.
_UNPRINTABLE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")

#: Plain JSON values only, so that it can be written out as it is.
type Request = dict[str, Any]


@dataclass(frozen=True)
class Declined:
    """The reply ``{"unsupported": reason}``."""

    reason: str


@dataclass(frozen=True)
class Broken(Declined):
    """The program crashed on this request, or its reply is malformed. The engine fails the check for it."""

    #: The end of its standard error, or of its traceback.
    log: str = ""
    #: The reply has the right form, but holds NaN or an infinity.
    not_finite: bool = False


#: Every field as an array of the shape that the request calls for; a GP's ``gradient`` as a dict of them.
type Reply = dict[str, NDArray[Any] | Any] | Declined

#: A reply as it was decoded.
type Fields = Mapping[str, Any]

#: For each task by name, the function that verifies a reply's form and keeps the fields that it knows.
type Tasks = Mapping[str, Callable[[Request, Fields], Reply]]

#: Takes a request and returns its reply as a dict, whose fields may be lists or NumPy arrays.
type Answer = Callable[[Request], Any]

#: Answers a batch of requests, in order, with replies whose form has been verified.
type Implementation = Callable[[Sequence[Request]], list[Reply]]


class ProgramError(Exception):
    """The implementation broke the protocol, so there is no verdict. The command line exits with status 2.

    `request` is the one that was being answered, and `log` the end of the program's standard error.
    """

    def __init__(self, cause: str, request: Request | None = None, log: str = "") -> None:
        super().__init__(cause, request, log)
        self.cause, self.request, self.log = cause, request, log

    def __str__(self) -> str:
        parts = [self.cause]
        if self.request is not None:
            parts.append(f"The request:\n{format_request(self.request)}")
        if self.log:
            parts.append(f"The end of its standard error:\n{self.log}")
        return printable("\n\n".join(parts))


def encode_request(request: Request) -> str:
    """The line that a program is sent."""
    return json.dumps(request, separators=(",", ":"), allow_nan=False)


def format_request(request: Request) -> str:
    """The request as it was sent or, if that would fill the screen, with its long lists cut short."""
    line = encode_request(request)
    return line if len(line) <= 2000 else encode_request(_abridge(request))


def _abridge(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _abridge(item) for name, item in value.items()}
    if isinstance(value, list):
        return [*map(_abridge, value[:4]), *([f"... {len(value) - 4} more"] if len(value) > 4 else [])]
    return value


def printable(text: str) -> str:
    """Spell out control characters, so that a program's text cannot steer a terminal or break XML."""
    return _UNPRINTABLE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)
