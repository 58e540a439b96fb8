"""The topic model's tolerance for numbers that should be equal but for rounding."""

from typing import Any

import numpy as np

from kensan.validation.core.gaps import Gap, judge, require_closed, widest_gap
from kensan.validation.core.results import Result

#: Sums of log-gamma terms lose a few digits to cancellation; a wrong formula is off in the first few.
ROUNDING = 1e-9

#: By name, what was observed and what was expected.
type Quantities = dict[str, tuple[Any, Any]]


def compare_values(claim: str, quantities: Quantities, tolerance: float = ROUNDING) -> Result:
    return judge(claim, (_gap(name, *pair, tolerance) for name, pair in quantities.items()))


def require_equal(name: str, observed: Any, expected: Any) -> None:
    """The same comparison, for a Hypothesis property."""
    require_closed([_gap(name, observed, expected, ROUNDING)])


def _gap(name: str, observed: Any, expected: Any, tolerance: float) -> Gap:
    """The tolerance is relative; logarithms also get it absolutely."""
    size = np.maximum(abs(np.asarray(expected, float)), 1.0 if name.startswith("log ") else 1e-100)
    return widest_gap(name, expected, observed, tolerance * size)
