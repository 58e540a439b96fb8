"""Compares numbers that should be equal but for rounding."""

from collections.abc import Iterator, Mapping

import numpy as np
from numpy.typing import ArrayLike

from kensan.validation.core.gaps import Gap, require_closed, widest, widest_gap
from kensan.validation.core.results import Result, Verdict

#: Sums of log-gamma terms lose a few digits to cancellation; a wrong formula is off in the first few.
ROUNDING = 1e-9

#: By name, what was observed and what was expected.
type Quantities = Mapping[str, tuple[ArrayLike, ArrayLike]]


def compare_values(claim: str, quantities: Quantities, tolerance: float = ROUNDING) -> Result:
    gap = widest(_gaps(quantities, tolerance))
    if gap.excess <= 1:
        return Result(Verdict.PASS, f"{claim}.", detectable=f"{tolerance:.0e} relative", **gap.findings())
    return Result(Verdict.FAIL, f"{claim}: false, as {gap}.", **gap.findings())


def require_equal(quantities: Quantities) -> None:
    """The same comparison, for a Hypothesis property."""
    require_closed(_gaps(quantities, ROUNDING))


def _gaps(quantities: Quantities, tolerance: float) -> Iterator[Gap]:
    """The tolerance is relative; logarithms also get it absolutely."""
    for name, (observed, expected) in quantities.items():
        size = np.maximum(abs(np.asarray(expected, float)), 1.0 if name.startswith("log ") else 1e-100)
        yield widest_gap(name, expected, observed, tolerance * size)
