"""``kensan validate``: puts ``kensan.fast`` through the conformance checks, and compares it with PyMC."""

import time
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, as_completed
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import groupby
from operator import itemgetter
from typing import Any

from loky import cpu_count

from kensan.inputs.errors import InputError
from kensan.validation.core.model import Part
from kensan.validation.core.results import Result
from kensan.validation.core.workers import local_workers
from kensan.validation.engine import Settings, run_checks
from kensan.validation.protocol.callables import in_process
from kensan.validation.registry import all_models, find_model
from kensan.validation.reports.report import Report

#: The parts that one process runs, each as its model's name and its place among that model's parts.
type Share = list[tuple[str, int]]


def validate(
    model: str | None = None,
    *,
    seed: int = 0,
    thorough: bool = False,
    false_alarm_rate: float = 0.001,
    executor: Executor | None = None,
    progress: Callable[[Result, int], None] | None = None,
    **own_data: Any,
) -> Report:
    """Check ``kensan.fast`` against the reference.

    :param model: ``"jtm"`` or ``"gp"``; by default those that data is given for, or else all.
    :param own_data: validate on this too: ``corpus=`` for the topic model, ``data=(x, y)`` for the GP.
    :param false_alarm_rate: how often, at most, the whole run fails though nothing is wrong.
    :param executor: runs the parts of the suite; by default they run side by side on this machine.
    :param progress: called with each result as it is reached, and the number of checks.
    """
    start = time.perf_counter()
    settings, data = Settings(seed, thorough, false_alarm_rate), _data_by_model(model, own_data)
    parts = {(name, i): part for name in data for i, part in enumerate(_parts(name, thorough, data[name]))}
    checks = [check for part in parts.values() for group, _ in part for check in group]
    plan = _Plan(settings, data, sum(check.weight for check in checks))
    results = {}
    for result in _gather(plan, _share_out(list(parts), executor is not None), executor):
        results[result.name] = result
        if progress:
            progress(result, len(checks))
    in_order = tuple(results[check.name] for check in checks)
    title = f"kensan validate: {' and '.join(data)}"
    return Report(title, in_order, seed, false_alarm_rate, thorough, time.perf_counter() - start)


def _data_by_model(asked: str | None, own_data: dict[str, Any]) -> dict[str, Any]:
    """The models to validate, each with the user's data or None."""
    keywords = {model.name: model.data_keyword for model in all_models() if model.self_checks}
    if asked is not None and asked not in keywords:
        raise InputError(f"Unknown model {asked!r}: choose {' or '.join(keywords)}.")
    wanted = {asked: keywords[asked]} if asked else keywords
    given = {keyword: data for keyword, data in own_data.items() if data is not None}
    if unused := sorted(given.keys() - wanted.values()):
        raise InputError(f"The {unused[0]} has no use in validating {' or '.join(wanted)}. Leave it out.")
    with_data = {name: given[keyword] for name, keyword in wanted.items() if keyword in given}
    return with_data or dict.fromkeys(wanted)


def _parts(name: str, thorough: bool, data: Any) -> list[Part]:
    make = find_model(name).self_checks
    return make(thorough, data) if make else []


@dataclass(frozen=True)
class _Plan:
    """What a worker is sent. It makes its own checks, which cannot be pickled."""

    settings: Settings
    data: dict[str, Any]
    total_weight: float

    def run(self, share: Share) -> Iterator[Result]:
        for name, places in groupby(share, key=itemgetter(0)):
            tasks, parts = find_model(name).tasks, _parts(name, self.settings.thorough, self.data[name])
            for checks, answer in (group for _, place in places for group in parts[place]):
                yield from run_checks(checks, in_process(answer, tasks), self.settings, self.total_weight)

    def collect(self, share: Share) -> list[Result]:
        return list(self.run(share))


def _share_out(parts: Share, on_executor: bool) -> list[Share]:
    """A model's parts share compiled code, so they separate only if each then has a core."""
    if on_executor or cpu_count() >= len(parts):
        return [[part] for part in reversed(parts)]
    return [list(share) for _, share in groupby(parts, key=itemgetter(0))]


def _gather(plan: _Plan, shares: list[Share], executor: Executor | None) -> Iterator[Result]:
    """Without an executor the first share runs in this process, where its progress can be followed."""
    here, away = ([], shares) if executor else (shares[0], shares[1:])
    with ExitStack() as stack:
        futures = [
            (executor or stack.enter_context(local_workers(1))).submit(plan.collect, share) for share in away
        ]
        yield from plan.run(here)
        for future in as_completed(futures):
            yield from future.result()
