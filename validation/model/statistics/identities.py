"""Tests a set of states against every identity that the log density gives."""

from collections.abc import Collection

import numpy as np

from kensan.validation.model.density.factors import totals
from kensan.validation.model.density.graphs import Values, take
from kensan.validation.model.statistics.moves import Whole
from kensan.validation.model.statistics.scores import SHIFT, Conditional, Scorer, couplings
from kensan.validation.model.statistics.tally import Evidence, tally
from kensan.validation.model.statistics.target import Target

#: The standard deviation of an ordinary score.
_USUAL_SD = 0.3
#: Chains that could be further off than this, in standard deviations, are not judged at all.
MAX_ALLOWANCE = 0.25
#: A check that could miss a shift of this many standard deviations has shown too little.
MAX_REACH = 0.5


class Identities:
    """The scores of `states`, which are independent between `batches`.

    Where variables have to be drawn back in, the scores are exact only if those draws have converged. Taking
    away the scores of `exact` states with the same data, treated alike, makes them exact regardless.
    """

    def __init__(
        self,
        target: Target,
        states: Values,
        batches: Whole,
        seconds: float,
        rng: np.random.Generator,
        exact: Values | None = None,
    ) -> None:
        self.target = target
        chosen, seed = target.affordable(states, seconds), int(rng.integers(2**31))
        whole = target.completed(take(states, chosen), seed)
        less = target.completed(take(exact, chosen), seed) if exact and target.redrawn else None
        self.blind = bool(target.redrawn) and np.isinf(totals(target.factors, whole).sum(axis=0)).mean() > 0.5
        self.movers = target.movers(whole)
        self.conditionals = [Conditional(mover, whole) for mover in self.movers]
        scorers: list[Scorer] = [*self.conditionals, *couplings(self.movers)]
        self.tallies = tally(scorers, whole, batches[chosen], seconds, rng, less)
        #: Whether the draws that were put back in fail their own identities.
        self.unconverged = False
        if target.redrawn and not less:
            redrawn = [Conditional(mover, whole) for mover in target.movers(whole, target.redrawn)]
            found = tally(redrawn, whole, batches[chosen], seconds / 2, rng)
            self.unconverged = Evidence(found, 0.01).p_value < 0.01

    def reach(self, evidence: Evidence) -> dict[str, float]:
        """For each variable, the shift that would have been caught, in sds of its conditional."""
        found = {}
        for entry, shift, sd in zip(evidence.entries, evidence.detectable, evidence.sd, strict=True):
            if entry.kind is SHIFT:
                # Moves that find no weight show nothing, unless a discrete variable really has no choice.
                certain = entry.tested[0] in self.target.ranges and not self.blind
                found[entry.tested[0]] = float(shift * (1 if certain else max(1, (_USUAL_SD / 3 / sd) ** 2)))
        return found

    def beyond(self, evidence: Evidence, allowed: float) -> bool:
        """Whether some mean lies outside its passing range, once a bias of `allowed` sds is granted.

        A continuous variable's score may seldom be large, and yet be large wherever a chain is held.
        """
        discrete = [entry.tested[0] in self.target.ranges for entry in evidence.entries]
        slack = allowed * np.where(discrete, evidence.sd, _USUAL_SD)
        return bool((abs(evidence.observed) > evidence.tolerance + slack).any())


def span(reach: Collection[float]) -> str:
    return f"{'-'.join(dict.fromkeys(f'{end:.2g}' for end in (min(reach), max(reach))))} sd"
