"""An implementation whose right verdict is known: a mutant, or a control that only looks like one."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from kensan.validation.protocol.messages import Request


@dataclass(frozen=True)
class Variant:
    """A mutant or a control, with the function that answers requests as it would."""

    name: str
    #: For a mutant, it completes "behaves as if ...".
    description: str
    answer: Callable[[Request], dict[str, Any]]
    #: The mistake shows only at scale, or is too slight for a default run.
    needs_thorough: bool = False
    #: A run takes seconds, so the power study makes few of them.
    slow: bool = False
    #: False for a right sampler that mixes too slowly to be judged: its verdict is "inconclusive".
    mixes: bool = True
