"""The topic model's tolerance for numbers that should be equal but for rounding."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from kensan.validation.core.gaps import Gap, judge, require_closed, widest_gap
from kensan.validation.core.results import Result

#: Sums of log-gamma terms lose a few digits to cancellation; a wrong formula is off in the first few.
ROUNDING = 1e-9

#: By name, what was observed and what was expected.
type Quantities = dict[str, tuple[Any, Any]]


def compare_values(claim: str, quantities: Quantities, tolerance: float = ROUNDING) -> Result:
    return judge(claim, _gaps(quantities, tolerance))


def require_equal(quantities: Quantities) -> None:
    """The same comparison, for a Hypothesis property."""
    require_closed(_gaps(quantities, ROUNDING))


def _gaps(quantities: Quantities, tolerance: float) -> Iterator[Gap]:
    """The tolerance is relative; logarithms also get it absolutely."""
    for name, (observed, expected) in quantities.items():
        size = np.maximum(abs(np.asarray(expected, float)), 1.0 if name.startswith("log ") else 1e-100)
        yield widest_gap(name, expected, observed, tolerance * size)
