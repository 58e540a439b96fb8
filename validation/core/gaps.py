"""How far one account of a quantity lies from another, where only rounding should part them."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from kensan.validation.core.results import Margins, Result, Verdict


@dataclass(frozen=True)
class Gap:
    """One entry of a quantity, beside its right value."""

    label: str
    expected: float
    observed: float
    tolerance: float
    #: Completes "... is wrong": the problem that it arose in, if a check tries several.
    where: str = ""

    @property
    def excess(self) -> float:
        """The error in tolerances: above 1 is wrong."""
        return float(excesses(self.expected, self.observed, self.tolerance))

    def findings(self) -> dict[str, Any]:
        """The fields of a ``Result`` that tell of it."""
        return {
            "quantity": self.label,
            "expected": self.expected,
            "observed": self.observed,
            "effect_size": self.excess,
            "effect_unit": "x tolerance",
        }

    def __str__(self) -> str:
        return f"{self.label} is {self.observed:.12g}, not {self.expected:.12g}{self.where}"


def excesses(expected: ArrayLike, observed: ArrayLike, tolerance: ArrayLike) -> Any:
    """Each entry's error in tolerances. NaN is as wrong as can be."""
    with np.errstate(all="ignore"):
        return np.nan_to_num(np.divide(abs(np.subtract(observed, expected)), tolerance), nan=np.inf)


def widest_gap(name: str, expected: ArrayLike, observed: ArrayLike, tolerance: ArrayLike) -> Gap:
    """The entry that is furthest out for its tolerance."""
    right, given = np.asarray(expected, float), np.asarray(observed, float)
    if given.shape != right.shape:
        return Gap(f"the size of {name}", right.size, given.size if given.size != right.size else np.nan, 0.5)
    if not right.size:
        return Gap(name, 0.0, 0.0, 1.0)
    allowed = np.broadcast_to(tolerance, right.shape)
    at = np.unravel_index(np.argmax(excesses(right, given, allowed)), right.shape)
    return Gap(entry_label(name, at), float(right[at]), float(given[at]), float(allowed[at]))


def widest[G: Gap](gaps: Iterable[G]) -> G:
    return max(gaps, key=lambda gap: gap.excess)


def judge(claim: str, gaps: Iterable[Gap]) -> Result:
    """Pass if every gap is within its tolerance. `claim` is a sentence without its full stop."""
    ranked = sorted(gaps, key=lambda gap: -gap.excess)
    worst, numbers = ranked[0], np.array([(gap.expected, gap.observed, gap.tolerance) for gap in ranked])
    found = worst.findings()
    found["evidence"] = Margins(tuple(gap.label for gap in ranked[:12]), *numbers[:12].T)
    if worst.excess > 1:
        return Result(Verdict.FAIL, f"{claim}: false, as {worst}.", **found)
    typical = np.median([gap.tolerance / abs(gap.expected) for gap in ranked if gap.expected] or [0])
    summary = f"{claim}: true of all {len(ranked)} quantities."
    return Result(Verdict.PASS, summary, detectable=f"{typical:.0e} of an answer", **found)


def entry_label(name: str, index: Iterable[Any]) -> str:
    """Such as ``theta[0, 2]``; for a single number, just its name."""
    return f"{name}{list(map(int, index)) or ''}"


def require(condition: object, complaint: str) -> None:
    """An ``assert`` for a Hypothesis property, which ``python -O`` leaves in."""
    if not condition:
        raise AssertionError(complaint)


def require_closed(gaps: Iterable[Gap]) -> None:
    gap = widest(gaps)
    require(gap.excess <= 1, str(gap))
