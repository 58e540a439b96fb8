"""``kensan validate``: puts ``kensan.fast`` through the conformance checks, and compares it with PyMC."""

import time
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, as_completed
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from kensan.inputs.corpus import Corpus
from kensan.inputs.errors import InputError
from kensan.validation.engine import Check, Settings, run_checks
from kensan.validation.protocol.callables import Answer, in_process
from kensan.validation.results import Report, Result
from kensan.validation.workers import local_workers

type Data = tuple[NDArray[np.float64], NDArray[np.float64]]
type Group = tuple[list[Check], Answer]


def validate(
    model: str | None = None,
    *,
    corpus: Corpus | None = None,
    data: Data | None = None,
    seed: int = 0,
    thorough: bool = False,
    false_alarm_rate: float = 0.001,
    executor: Executor | None = None,
    progress: Callable[[Result, int], None] | None = None,
) -> Report:
    """Check ``kensan.fast`` against the reference.

    :param model: ``"jtm"`` or ``"gp"``; by default the one that data is given for, or else both.
    :param corpus: validate the topic model on this corpus too.
    :param data: validate the Gaussian process on this ``(x, y)`` too.
    :param false_alarm_rate: how often, at most, the whole run fails though nothing is wrong.
    :param executor: runs each model's checks; by default the two models run side by side on this machine.
    :param progress: called with each result as it is reached, and the number of checks.
    """
    start = time.perf_counter()
    plan = _Plan(Settings(seed, thorough, false_alarm_rate), corpus, data)
    models = plan.models(model)
    checks = [check for model in models for group, _ in plan.groups(model) for check in group]
    run = partial(plan.run, sum(check.weight for check in checks))
    results = {}
    for result in _gather(run, models, executor):
        results[result.name] = result
        if progress:
            progress(result, len(checks))
    in_order = tuple(results[check.name] for check in checks)
    title = f"kensan validate: {' and '.join(models)}"
    return Report(title, in_order, seed, false_alarm_rate, thorough, time.perf_counter() - start)


@dataclass(frozen=True)
class _Plan:
    settings: Settings
    corpus: Corpus | None
    data: Data | None

    def models(self, asked: str | None) -> list[str]:
        given = [model for model, data in (("jtm", self.corpus), ("gp", self.data)) if data is not None]
        if asked not in (None, "jtm", "gp"):
            raise InputError(f"Unknown model {asked!r}: choose jtm or gp.")
        if asked and given not in ([], [asked]):
            unused = "A table" if asked == "jtm" else "A corpus"
            raise InputError(f"{unused} has no use in validating {asked}. Leave out one or the other.")
        return [asked] if asked else given or ["jtm", "gp"]

    def groups(self, model: str) -> list[Group]:
        """Checks, with the configuration of ``kensan.fast`` that answers their requests."""
        return self._jtm_groups() if model == "jtm" else self._gp_groups()

    def run(self, total_weight: float, model: str) -> Iterator[Result]:
        for checks, answer in self.groups(model):
            yield from run_checks(checks, in_process(answer), self.settings, total_weight)

    def _jtm_groups(self) -> list[Group]:
        from kensan.validation.jtm.adapter import VARIANTS, answer
        from kensan.validation.jtm.agreement import suite as agreement
        from kensan.validation.jtm.conformance.suite import formula_checks, sampling_checks

        thorough = self.settings.thorough
        kernels: list[Group] = [
            (sampling_checks(thorough, tags=True, prefix=f"jtm.{name}"), partial(answer, **options))
            for name, options in VARIANTS
        ]
        return [
            (formula_checks(tags=True), answer),
            *kernels,
            (agreement.checks(thorough, self.corpus), answer),
        ]

    def _gp_groups(self) -> list[Group]:
        from kensan.validation.gp.adapter import answer
        from kensan.validation.gp.agreement import suite as agreement
        from kensan.validation.gp.conformance import suite as conformance

        thorough = self.settings.thorough
        return [(conformance.checks(thorough), answer), (agreement.checks(thorough, self.data), answer)]


def _gather(
    run: Callable[[str], Iterator[Result]], models: list[str], executor: Executor | None
) -> Iterator[Result]:
    """Without an executor the first model runs in this process, where its progress can be followed."""
    here, away = ([], models) if executor else (models[:1], models[1:])
    with ExitStack() as stack:
        futures = [
            (executor or stack.enter_context(local_workers(1))).submit(_collect, run, model) for model in away
        ]
        for model in here:
            yield from run(model)
        for future in as_completed(futures):
            yield from future.result()


def _collect(run: Callable[[str], Iterator[Result]], model: str) -> list[Result]:
    return list(run(model))
