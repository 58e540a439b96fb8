"""Runs checks against an implementation, within one false-alarm budget."""

import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from numbers import Integral

import numpy as np

from kensan.inputs.errors import InputError
from kensan.validation.core.checks import Check, Context, Dialogue
from kensan.validation.core.results import Result
from kensan.validation.protocol.messages import Implementation, Reply


@dataclass(frozen=True)
class Settings:
    seed: int = 0
    thorough: bool = False
    false_alarm_rate: float = 0.001

    def __post_init__(self) -> None:
        if not isinstance(self.seed, Integral) or self.seed < 0:
            raise InputError(f"The seed must be a whole number, 0 or more, not {self.seed!r}.")
        if not 0 < self.false_alarm_rate < 1:
            raise InputError(f"The false-alarm rate must lie between 0 and 1, not {self.false_alarm_rate!r}.")


def run_checks(
    checks: Sequence[Check],
    implementation: Implementation,
    settings: Settings,
    total_weight: float | None = None,
) -> Iterator[Result]:
    """Yield each result as it is reached.

    The checks advance in step and their requests travel together, so a program starts once a round.
    Give `total_weight` when these checks are only part of a run.
    """
    total_weight = total_weight or sum(check.weight for check in checks) or 1.0
    levels = {check: settings.false_alarm_rate * check.weight / total_weight for check in checks}
    dialogues = {check: _start(check, levels[check], settings) for check in checks}
    replies: dict[Check, list[Reply] | None] = dict.fromkeys(checks)
    while replies:
        batches = {}
        for check, reply in replies.items():
            try:
                batches[check] = next(dialogues[check]) if reply is None else dialogues[check].send(reply)
            except StopIteration as end:
                yield replace(end.value, name=check.name, level=levels[check], essential=check.essential)
        requests = [request for batch in batches.values() for request in batch]
        answers = iter(implementation(requests) if requests else ())
        replies = {check: list(islice(answers, len(batch))) for check, batch in batches.items()}


def _start(check: Check, level: float, settings: Settings) -> Dialogue:
    # Seeded by name, so that a check draws the same numbers whichever others run beside it.
    rng = np.random.default_rng([settings.seed, zlib.crc32(check.name.encode())])
    outcome = check.run(Context(rng, level, settings.thorough))
    return outcome if isinstance(outcome, Result) else (yield from outcome)
