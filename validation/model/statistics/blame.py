"""Finds the update that is wrong, and says how.

One wrong update disturbs the conditionals of its neighbours too. But a right update is exact given the values
that it saw: the new ones of the variables before it in the sweep, and the old ones of those after. So each
suspect is scored against every such mixture of one sweep's two ends, and only a wrong one fits none of them.
"""

from collections.abc import Sequence
from itertools import combinations
from typing import Any

import numpy as np
from scipy.special import ndtri

from kensan.validation.model.density.graphs import Values
from kensan.validation.model.statistics.identities import Identities
from kensan.validation.model.statistics.moves import Whole
from kensan.validation.model.statistics.scores import couplings
from kensan.validation.model.statistics.tally import Evidence, tally

_SUSPECTS = 5
#: In standard errors. Naming a variable raises no alarm, so these are no part of the false-alarm budget.
_FAINT, _CLEAR = 2.2, 3.3


def described(evidence: Evidence) -> dict[str, Any]:
    """The fields of a ``Result`` that give the plainest account of the worst variable."""
    worst = int(evidence.worst)
    tested, strong = evidence.entries[worst].tested, max(_CLEAR, abs(evidence.z[worst]) / 2)
    own = [
        i for i in evidence.ranking if evidence.entries[i].tested == tested and abs(evidence.z[i]) > strong
    ]
    told = [
        next((i for i in own if evidence.names[i].startswith(kinds)), worst)
        for kinds in (("shift of", "width of"), ("weight of the",))
    ]
    # A single term echoes any fault of its factor, and is worth naming only where it stands out.
    if "term " not in evidence.names[worst] or abs(evidence.z[worst]) > 1.3 * abs(evidence.z[told]).max():
        told.append(worst)
    findings = "; ".join(dict.fromkeys(map(evidence.says, told)))
    return evidence.findings() | {"where": f"the update of {' or '.join(dict.fromkeys(tested))}: {findings}"}


def can_tell_apart(identities: Identities) -> bool:
    """Whether ``blame`` has more to say than ``described``."""
    return len(identities.movers) > 1 and not identities.target.redrawn


def blame(
    evidence: Evidence,
    identities: Identities,
    before: Values,
    after: Values,
    batches: Whole,
    seconds: float,
    rng: np.random.Generator,
) -> dict[str, Any]:
    """As ``described``. `evidence` is what failed, and `before` and `after` lie one sweep apart."""
    if not can_tell_apart(identities):
        return described(evidence)
    scorers = {scorer.subject: scorer for scorer in identities.conditionals}
    suspects = list(dict.fromkeys(name for i in evidence.ranking for name in evidence.entries[i].tested))
    orders = {name: _updated_first(name, scorers[name].names, list(scorers)) for name in suspects[:_SUSPECTS]}
    each = seconds / sum(map(len, orders.values()))

    def fit(name: str, new: Sequence[str]) -> Evidence:
        mixed = before | {other: after[other] for other in (name, *new)}
        symptoms = [evidence.names[i] for i in evidence.ranking if evidence.entries[i].tested == (name,)]
        pairs = couplings([scorers[name].mover])
        return Evidence(tally([scorers[name], *pairs], mixed, batches, each, rng), 0.001, symptoms[:2])

    fits = {name: {new: fit(name, new) for new in sets} for name, sets in orders.items()}
    best = max((min(found.values(), key=_misfit) for found in fits.values()), key=_misfit)

    def with_new(name: str, other: str) -> float:
        return min((_misfit(found) for new, found in fits[name].items() if other in new), default=0.0)

    stale = {pair: min(with_new(*pair), with_new(*pair[::-1])) for pair in combinations(fits, 2)}
    if _misfit(best) < _CLEAR < max(stale.values()):
        first, second = sorted(max(stale, key=lambda pair: stale[pair]), key=list(scorers).index)
        where = (
            f"the update of {second} or {first}: they are wrongly coupled. Each is right given the other's "
            "value from before the sweep, so whichever comes later uses a stale value"
        )
        return evidence.findings() | {"where": where}
    return described(best if _misfit(best) > _FAINT else evidence)


def _misfit(evidence: Evidence) -> float:
    """In standard errors, after allowing for the number of scores."""
    return float(-ndtri(max(evidence.p_value, 1e-300) / 2))


def _updated_first(name: str, read: frozenset[str], order: list[str]) -> list[tuple[str, ...]]:
    """The sets of its neighbours that may come before a variable in a sweep."""
    others = tuple(other for other in order if other in read and other != name)
    if len(others) <= 4:
        return [chosen for size in range(len(others) + 1) for chosen in combinations(others, size)]
    cuts = {
        *np.linspace(0, len(others), 6).astype(int),
        sum(order.index(o) < order.index(name) for o in others),
    }
    return list(dict.fromkeys(part for cut in sorted(cuts) for part in (others[:cut], others[cut:])))
