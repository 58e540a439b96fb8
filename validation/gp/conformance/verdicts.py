"""Puts a program's attempts into words."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from kensan.validation.core.gaps import entry_label, widest_gap
from kensan.validation.core.results import Margins, Result, Verdict
from kensan.validation.gp.conformance.cases import Attempt

_MAX_ENTRIES_SHOWN = 12
_MAX_NAMES = 4


def passed(attempts: list[Attempt], declined: list[str]) -> Result:
    """`declined` holds the reason for each request that was declined."""
    checked = dict.fromkeys(name.partition(".")[0] for attempt in attempts for name in attempt.answers)
    summary = f"Right in all {len(attempts)} problems ({', '.join(checked)})."
    if "value" in checked and "gradient" not in checked:
        summary += " No gradient was given."
    if declined:
        summary += f" Declined {len(declined)} more: {_listed(declined)}."
    limits = [a.case.expected(a.quantity) for a in attempts]
    typical = np.median([limit.tolerance / size for limit in limits if (size := np.max(abs(limit.value)))])
    closest = max(attempts, key=lambda attempt: attempt.excess)
    return _result(Verdict.PASS, summary, closest, detectable=f"{typical:.0e} of an answer")


def failed(smallest: Attempt, attempts: list[Attempt], mistakes: tuple[str, ...]) -> Result:
    failures = [attempt for attempt in attempts if attempt.failed]
    summary = f"Wrong in {len(failures)} of {len(attempts)} problems"
    if len(_themes(attempts)) > 1:
        summary += f" ({_listed(_themes(failures))})"
    kinds = [{leaf.type for leaf in attempt.case.problem.kernel.leaves} for attempt in failures]
    shared = set.intersection(*kinds)
    if (
        len(shared) == 1
        and len(failures) > 2
        and any(a.case.problem.kernel.type not in shared for a in attempts)
    ):
        summary += f", each with the kernel {shared.pop()}"
    one = smallest.case.problem
    summary += f". One is {one.kernel!r} with noise variance {one.noise_variance:g} and n = {len(one.x)}."
    return _result(Verdict.FAIL, summary, smallest, request=smallest.case.request, mistakes=mistakes)


def _result(verdict: Verdict, summary: str, attempt: Attempt, **details: Any) -> Result:
    name = attempt.quantity
    right, observed = attempt.case.expected(name), attempt.answers[name]
    shown = np.sort(np.argsort(-abs(observed - right.value), axis=None, kind="stable")[:_MAX_ENTRIES_SHOWN])
    evidence = Margins(
        tuple(entry_label(name, np.unravel_index(i, observed.shape)) for i in shown),
        right.value.ravel()[shown],
        observed.ravel()[shown],
        np.full(len(shown), right.tolerance),
    )
    gap = widest_gap(name, right.value, observed, right.tolerance)
    return Result(verdict, summary, evidence=evidence, **gap.findings(), **details)


def _themes(attempts: list[Attempt]) -> list[str]:
    return list(dict.fromkeys(attempt.case.theme for attempt in attempts))


def _listed(names: Iterable[str]) -> str:
    distinct = list(dict.fromkeys(names))
    return "; ".join(distinct[:_MAX_NAMES] + ["and more"] * (len(distinct) > _MAX_NAMES))
