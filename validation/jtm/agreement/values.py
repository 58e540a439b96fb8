"""Compares numbers that should be equal but for rounding."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike

from kensan.validation.results import Result, Verdict

#: Sums of log-gamma terms lose a few digits to cancellation; a wrong formula is off in the first few.
ROUNDING = 1e-9


def compare_values(
    claim: str, quantities: Mapping[str, tuple[ArrayLike, ArrayLike]], tolerance: float = ROUNDING
) -> Result:
    """Each quantity is (observed, expected). The tolerance is relative; logarithms also get it absolutely."""
    worst = (-1.0, "", 0.0, 0.0)
    for name, pair in quantities.items():
        observed, expected = (np.asarray(values, float) for values in pair)
        if observed.shape != expected.shape:
            summary = f"{claim}: false, as {name} has shape {observed.shape}, not {expected.shape}."
            return Result(Verdict.FAIL, summary, name)
        if not expected.size:
            continue
        floor = 1.0 if name.startswith("log ") else 1e-100
        errors = np.nan_to_num(abs(observed - expected) / np.maximum(abs(expected), floor), nan=np.inf)
        index = np.unravel_index(np.argmax(errors), errors.shape)
        label = f"{name}{list(map(int, index)) or ''}"
        worst = max(worst, (float(errors[index]), label, float(expected[index]), float(observed[index])))
    error, label, right, ours = worst
    if error <= tolerance:
        verdict, summary, detectable = Verdict.PASS, f"{claim}.", f"{tolerance:.0e} relative"
    else:
        verdict, detectable = Verdict.FAIL, None
        summary = f"{claim}: false, as {label} is {ours:.12g}, not {right:.12g}."
    ratio = min(error, 1e9) / tolerance
    return Result(verdict, summary, label, right, ours, ratio, "x tolerance", detectable)


def require_equal(quantities: Mapping[str, tuple[ArrayLike, ArrayLike]]) -> None:
    """The same comparison, for a Hypothesis property."""
    result = compare_values("", quantities)
    require(result.verdict is Verdict.PASS, result.summary.removeprefix(": false, as "))


def require(condition: object, complaint: str) -> None:
    """An ``assert`` that ``python -O`` leaves in."""
    if not condition:
        raise AssertionError(complaint)
