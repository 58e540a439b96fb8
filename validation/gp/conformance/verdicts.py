"""Puts a program's attempts, and the faults behind its failures, into words."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from kensan.inputs.kernels import TYPES
from kensan.validation.core.gaps import entry_label, widest_gap
from kensan.validation.core.results import Margins, Result, Verdict
from kensan.validation.gp.conformance import axes
from kensan.validation.gp.conformance.cases import BROKE, Attempt
from kensan.validation.gp.conformance.faults import Fault
from kensan.validation.gp.conformance.oracle import PREDICTED
from kensan.validation.gp.conformance.plan import BASIC_TASKS
from kensan.validation.gp.strategies import SIMPLE

_MAX_ENTRIES_SHOWN = 12
_MAX_NAMES = 4
_SAMPLE = 5


def passed(attempts: list[Attempt], declined: list[str]) -> Result:
    """`declined` holds the reason for each request that was declined."""
    checked = dict.fromkeys(name.partition(".")[0] for attempt in attempts for name in attempt.answers)
    summary = f"Right in all {len(attempts)} problems ({', '.join(checked)})."
    if "value" in checked and "gradient" not in checked:
        summary += " No gradient was given."
    if declined:
        summary += f" Declined {len(declined)} more: {_some(declined)}."
    # Tolerances are slow to measure on large problems.
    fewest = min(len(a.case.problem.x) + len(a.case.problem.x_new) for a in attempts)
    small = [a for a in attempts if len(a.case.problem.x) + len(a.case.problem.x_new) <= max(150, fewest)]
    sample = [max(small, key=lambda a: max(a.excesses.values())), *small[:: len(small) // _SAMPLE + 1]]
    limits = [limit for attempt in sample for limit in attempt.right.values()]
    typical = np.median([limit.tolerance / size for limit in limits if (size := np.max(abs(limit.value)))])
    pairs = [(attempt, name) for attempt in sample for name in attempt.answers]
    closest, name = max(pairs, key=lambda pair: pair[0].right[pair[1]].excess(pair[0].answers[pair[1]]))
    return _result(Verdict.PASS, summary, closest, name, detectable=f"{typical:.0e} of an answer")


def failed(attempts: list[Attempt], faults: Sequence[Fault]) -> Result:
    """`faults` are those behind the failures among one check's `attempts`."""
    failures, first = [attempt for attempt in attempts if attempt.wrong], faults[0]
    # A mistake is named for the first fault that has a name, so that one is told first.
    first = next((fault for fault in faults if fault.mistakes and not fault.hint), first)
    example, one = first.example, first.example.case.problem
    summary = (
        f"Wrong in {len(failures)} of {len(attempts)} problems. The simplest that shows it is "
        f"{one.kernel!r:.200} with noise variance {one.noise_variance:g} and n = {len(one.x)}."
    )
    places = [where(first), *(f"Another fault: {where(fault)}" for fault in faults if fault is not first)]
    details: dict[str, Any] = {
        "request": example.case.request,
        "mistakes": first.mistakes,
        "where": "\n".join(places),
        "hint": next((fault.hint for fault in faults if fault.hint), None),
    }
    if example.broken:
        return Result(Verdict.FAIL, summary, **details)
    return _result(Verdict.FAIL, summary, example, first.quantity, **details)


def where(fault: Fault) -> str:
    case, scope = fault.example.case, fault.scope
    if fault.stateful:
        after = [a.case.level for a in fault.failures if a.case.axis is axes.SUCCESSIVE]
        seen = f" It first shows on {after[0]}." if after else ""
        return f"A request is right alone and wrong after others: state is kept between requests.{seen}"
    # A parameter of one kernel alone names that kernel.
    owners = [kind for kind in SIMPLE if fault.kind.removeprefix("gradient.") in TYPES[kind].names]
    types = scope.types or (owners if len(owners) == 1 and len(fault.wrong) == 1 else ())
    kernels = [f"the kernel {_listed(types, 'or')}"] if types else []
    conditions = [*kernels, *scope.traits, *([fault.axis.at(fault.first_wrong)] if fault.axis else [])]
    if fault.kind == BROKE:
        what = f"the program breaks on {case.task}"
    else:
        several = len({kind.partition(".")[0] for kind in fault.wrong}) > 1
        what = f"{_named(fault.wrong, fault.spared)} {'are' if several else 'is'} wrong"
    text = what if case.task in BASIC_TASKS or fault.kind == BROKE else f"in {case.task}, {what}"
    text += f" with {_listed(conditions)}" if conditions else " on ordinary problems"
    if fault.axis and fault.last_right is not None:
        text += f" (right with {fault.axis.at(fault.last_right)})"
    sentences = [f"{text[0].upper()}{text[1:]}."]
    if fault.symptom:
        sentences.append(
            fault.symptom.replace("It is", f"{_named([fault.kind], [fault.kind]).capitalize()} is")
        )
    if fault.example.broken:
        sentences.append(fault.example.broken.reason)
    elif fault.spared:
        sentences.append(f"Right there: {_named(fault.spared, fault.wrong)}.")
    exceptions = [a.case for a in fault.exceptions if a.case.axis not in (axes.PLAIN, axes.RANDOM)]
    if not fault.axis and exceptions and not fault.hint and fault.kind != BROKE:
        sentences.append(f"Some problems escape it: {_some(c.axis.at(c.level) for c in exceptions)}.")
    others = {
        a.case.axis: a.case for a in reversed(fault.failures) if a.case.axis not in (fault.axis, axes.RANDOM)
    }
    if fault.axis and others:
        sentences.append(f"Also with {_some(reversed([axis.at(c.level) for axis, c in others.items()]))}.")
    return " ".join(sentences)


def _named(kinds: Sequence[str], others: Sequence[str]) -> str:
    """The gradient's parts are listed only if the `others` hold one too."""
    predicted = [kind for kind in PREDICTED if kind in kinds]
    slopes = [kind.removeprefix("gradient.") for kind in kinds if "." in kind]
    names = [f"the predicted {_listed(predicted)}"] if predicted else []
    names += ["the log likelihood"] * ("value" in kinds)
    if slopes:
        names.append(
            f"the gradient in {_listed(slopes)}" if any("." in kind for kind in others) else "the gradient"
        )
    return _listed(names)


def _result(verdict: Verdict, summary: str, attempt: Attempt, name: str, **details: Any) -> Result:
    right, observed = attempt.right[name], attempt.answers[name]
    shown = np.sort(np.argsort(-abs(observed - right.value), axis=None, kind="stable")[:_MAX_ENTRIES_SHOWN])
    evidence = Margins(
        tuple(entry_label(name, np.unravel_index(i, observed.shape)) for i in shown),
        right.value.ravel()[shown],
        observed.ravel()[shown],
        np.full(len(shown), right.tolerance),
    )
    gap = widest_gap(name, right.value, observed, right.tolerance)
    return Result(verdict, summary, evidence=evidence, **gap.findings(), **details)


def _listed(names: Sequence[str], last: str = "and") -> str:
    return f" {last} ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def _some(names: Iterable[str]) -> str:
    distinct = list(dict.fromkeys(names))
    return "; ".join(distinct[:_MAX_NAMES] + ["and more"] * (len(distinct) > _MAX_NAMES))
