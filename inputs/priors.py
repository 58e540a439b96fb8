"""The Dirichlet priors of the joint topic model."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

type Concentration = float | NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class Priors:
    """Per-component concentrations: one number for all, or one for each topic, word type or tag type."""

    alpha: Concentration
    beta: Concentration
    gamma: Concentration
