"""t-tests of means against exact values, with standard errors from independent batches."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri, stdtr, stdtrit

from kensan.validation.core.results import Margins

BATCHES = 64
#: "Would have caught" means with this probability.
POWER = 0.95


@dataclass(frozen=True, eq=False)
class Means:
    """Several quantities, each averaged over equal batches of draws."""

    names: Sequence[str]
    expected: NDArray[np.float64]
    #: Of a single draw. Effect sizes are in this unit.
    sd: NDArray[np.float64]
    #: Batches by quantities.
    batches: NDArray[np.float64]
    batch_size: float
    #: Each quantity's claim on the false-alarm budget.
    weights: NDArray[np.float64] | float = 1.0

    @cached_property
    def observed(self) -> NDArray[np.float64]:
        return self.batches.mean(axis=0)

    @cached_property
    def autocorrelation_time(self) -> NDArray[np.float64]:
        """How many draws are worth one independent draw."""
        return self.batch_size * self.batches.var(axis=0, ddof=1) / self.sd**2

    @cached_property
    def standard_error(self) -> NDArray[np.float64]:
        """Never below that of independent draws, lest a run with few rare events seem precise."""
        return self.sd * np.sqrt(
            np.maximum(self.autocorrelation_time, 1) / self.batch_size / len(self.batches)
        )

    def merged(self, factor: int) -> "Means":
        """The same draws in fewer, longer batches."""
        batches = self.batches.reshape(-1, factor, len(self.names)).mean(axis=1)
        return Means(self.names, self.expected, self.sd, batches, self.batch_size * factor, self.weights)


class JointTest:
    """All the quantities of several `Means` at once, sharing `level` by weighted Bonferroni.

    A bias of up to `slack` sds is allowed.
    """

    def __init__(self, groups: Sequence[Means], level: float, slack: float = 0.0) -> None:
        self.names = [name for means in groups for name in means.names]
        self.group = np.repeat(range(len(groups)), [len(means.names) for means in groups])
        self.expected, self.observed, self.sd, error = (
            np.concatenate([getattr(means, field) for means in groups])
            for field in ("expected", "observed", "sd", "standard_error")
        )
        weights = np.concatenate([np.broadcast_to(means.weights, len(means.names)) for means in groups])
        shares = weights / weights.sum()
        freedom = np.array([len(means.batches) - 1 for means in groups])[self.group]
        bias, margin = abs(self.observed - self.expected), -stdtrit(freedom, level * shares / 2) * error
        p_values = 2 * stdtr(freedom, -(bias - slack * self.sd) / error) / shares
        self.tolerance = margin + slack * self.sd
        #: The most that each bias can be, in sd, of the quantities that surely have one.
        self._at_most = np.where(bias > margin, (bias + margin) / self.sd, 0)
        #: A quantity that is biased, and not shown to be within the slack.
        self.undecided = int(self._at_most.argmax()) if self._at_most.max() > slack else None
        #: For each quantity, the smallest bias that would be caught, in sd.
        self.detectable = (self.tolerance + ndtri(POWER) * error) / self.sd
        self.ranking = np.argsort(p_values)
        self.worst = self.ranking[0]
        self.p_value = min(1.0, float(p_values[self.worst]))

    def reach(self) -> str:
        """The smallest bias that would be caught, from the sharpest quantity to the bluntest."""
        ends = dict.fromkeys(f"{bias:.2g}" for bias in (self.detectable.min(), self.detectable.max()))
        return f"{'-'.join(ends)} sd"

    def hint(self) -> str | None:
        """For a failure: what would let it pass, unless the bias is gross."""
        enough = np.ceil(100 * 1.1 * self._at_most.max()) / 100
        return f"An approximate sampler with this bias needs --tolerate {enough:g}." if enough < 1 else None

    def findings(self, index: int | None = None) -> dict[str, Any]:
        """The fields of a ``Result`` for one quantity, by default the worst."""
        i, shown = self.worst if index is None else index, self.ranking[:12]
        labels = tuple(self.names[j] for j in shown)
        return {
            "quantity": self.names[i],
            "expected": float(self.expected[i]),
            "observed": float(self.observed[i]),
            "effect_size": float((self.observed[i] - self.expected[i]) / self.sd[i]),
            "evidence": Margins(labels, self.expected[shown], self.observed[shown], self.tolerance[shown]),
        }
