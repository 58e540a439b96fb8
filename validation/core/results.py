"""What a run of checks finds."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from kensan.validation.core.relaxations import Relaxations


class Verdict(StrEnum):
    """What one check, or a whole run, concludes."""

    PASS = "pass"
    FAIL = "fail"
    INCONCLUSIVE = "inconclusive"
    DECLINED = "declined"


@dataclass(frozen=True, eq=False)
class Margins:
    """Quantities beside their right values, with the half-width of each one's passing range."""

    labels: tuple[str, ...]
    expected: NDArray[np.float64]
    observed: NDArray[np.float64]
    tolerance: NDArray[np.float64]
    #: The Monte Carlo error of each difference, where one was estimated.
    mcse: NDArray[np.float64] | None = None


@dataclass(frozen=True, eq=False)
class Ranks:
    """Calibration ranks by quantity, scaled to (0, 1): uniform when the sampler is right."""

    by_quantity: dict[str, NDArray[np.float64]]


@dataclass(frozen=True, eq=False)
class Result:
    """The outcome of one check. `quantity` is the one that came closest to failing, or failed worst."""

    verdict: Verdict
    summary: str
    quantity: str | None = None
    expected: float | None = None
    observed: float | None = None
    effect_size: float | None = None
    effect_unit: Literal["sd", "x tolerance"] = "sd"
    #: On a pass, the smallest bias that would have been caught, with its unit: "0.03 sd".
    detectable: str | None = None
    #: Corrected for everything the check tried, so that it fails when this is below `level`.
    p_value: float | None = None
    #: On a failure, a protocol request that reproduces it.
    request: dict[str, Any] | None = None
    #: Known mistakes that explain a failure, best first, each completing "behaves as if ...".
    #: Empty if none does; None if the check has no mistakes to compare with.
    mistakes: tuple[str, ...] | None = None
    #: Where the fault lies, as far as the evidence shows it without knowing the mistake.
    where: str | None = None
    #: The relaxation that would explain a failure, as a sentence that names its option.
    hint: str | None = None
    #: What the check could not try, each as a sentence that says how to get it tried.
    unreached: tuple[str, ...] = ()
    evidence: Margins | Ranks | None = field(default=None, repr=False)
    # The engine fills in the rest from the check.
    name: str = ""
    level: float = 0.0
    essential: bool = False


@dataclass(frozen=True, eq=False, repr=False)
class Findings:
    """The results of one run, and the verdict that they add up to."""

    title: str
    results: tuple[Result, ...]
    seed: int
    false_alarm_rate: float
    thorough: bool
    seconds: float
    relaxations: Relaxations = field(default_factory=Relaxations)

    def __getitem__(self, name: str) -> Result:
        return {result.name: result for result in self.results}[name]

    @property
    def failures(self) -> tuple[Result, ...]:
        return tuple(result for result in self.results if result.verdict is Verdict.FAIL)

    @property
    def verdict(self) -> Verdict:
        """A pass needs evidence: no check in doubt, and a sampling or prediction check that passed."""
        if self.failures:
            return Verdict.FAIL
        in_doubt = any(result.verdict is Verdict.INCONCLUSIVE for result in self.results)
        evidence = any(result.essential and result.verdict is Verdict.PASS for result in self.results)
        return Verdict.PASS if evidence and not in_doubt else Verdict.INCONCLUSIVE

    @property
    def exit_status(self) -> int:
        return {Verdict.PASS: 0, Verdict.FAIL: 1, Verdict.INCONCLUSIVE: 3}[self.verdict]

    def __bool__(self) -> bool:
        """True only for a pass, so that ``assert check(...)`` means what it seems to."""
        return self.verdict is Verdict.PASS
