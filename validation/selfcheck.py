"""``kensan validate``: puts ``kensan.fast`` through the conformance checks, and compares it with PyMC."""

import time
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, as_completed
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial

import numpy as np
from loky import cpu_count
from numpy.typing import NDArray

from kensan.inputs.corpus import Corpus
from kensan.inputs.errors import InputError
from kensan.validation.engine import Check, Settings, run_checks
from kensan.validation.protocol.callables import Answer, in_process
from kensan.validation.results import Report, Result
from kensan.validation.workers import local_workers

type Data = tuple[NDArray[np.float64], NDArray[np.float64]]
type Group = tuple[list[Check], Answer]
#: A model, and whether these are its checks against PyMC or its conformance checks.
type Part = tuple[str, bool]
type Runner = Callable[[list[Part]], Iterator[Result]]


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
    :param executor: runs the parts of the suite; by default they run side by side on this machine.
    :param progress: called with each result as it is reached, and the number of checks.
    """
    start = time.perf_counter()
    plan = _Plan(Settings(seed, thorough, false_alarm_rate), corpus, data)
    models = plan.models(model)
    parts = [(model, against_pymc) for model in models for against_pymc in (False, True)]
    checks = [check for part in parts for group, _ in plan.groups(part) for check in group]
    run = partial(plan.run, sum(check.weight for check in checks))
    results = {}
    for result in _gather(run, _share_out(parts, executor is not None), executor):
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

    def groups(self, part: Part) -> list[Group]:
        """Checks, with the configuration of ``kensan.fast`` that answers their requests."""
        model, against_pymc = part
        *conformance, agreement = self._jtm_groups() if model == "jtm" else self._gp_groups()
        return [agreement] if against_pymc else conformance

    def run(self, total_weight: float, parts: list[Part]) -> Iterator[Result]:
        for part in parts:
            for checks, answer in self.groups(part):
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


def _share_out(parts: list[Part], on_executor: bool) -> list[list[Part]]:
    """A model's parts share compiled code, so they separate only if that takes no core from another model.

    The GP's conformance checks take less time than starting a process.
    """
    jtm, gp = ([part for part in parts if part[0] == model] for model in ("jtm", "gp"))
    spare_core = on_executor or cpu_count() > 1 + bool(gp)
    shares = [*([part] for part in reversed(jtm)), gp] if spare_core else [jtm, gp]
    return [share for share in shares if share]


def _gather(run: Runner, shares: list[list[Part]], executor: Executor | None) -> Iterator[Result]:
    """Without an executor the first share runs in this process, where its progress can be followed."""
    here, away = ([], shares) if executor else (shares[0], shares[1:])
    with ExitStack() as stack:
        futures = [
            (executor or stack.enter_context(local_workers(1))).submit(_collect, run, share) for share in away
        ]
        yield from run(here)
        for future in as_completed(futures):
            yield from future.result()


def _collect(run: Runner, share: list[Part]) -> list[Result]:
    return list(run(share))
