"""What one reply of a sampler shows."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from kensan.reference.jtm.collapsed import Counts
from kensan.validation.jtm.conformance.forms import Draws, ImpossibleDrawError, counts_of, topics_of
from kensan.validation.jtm.conformance.reach.bets import Bet
from kensan.validation.jtm.conformance.reach.designs import Trial
from kensan.validation.jtm.conformance.reach.movement import Still, find_still
from kensan.validation.jtm.conformance.reach.urn import bet_on_counts, bet_on_topics
from kensan.validation.protocol.messages import Request

_NO_BET = Bet(-np.inf, "", 0, 0, 1, 0, {})


@dataclass
class Finding:
    draws: Draws
    #: The topics by draw, if the reply has or implies them.
    states: NDArray[np.int64] | None = None
    #: On the last draw.
    bet: Bet = _NO_BET
    still: Still | None = None
    impossible: str | None = None


def examine(trial: Trial, request: Request, draws: Draws, slack: float, rng: np.random.Generator) -> Finding:
    """An advance counts as two draws: its start and its end."""
    if request["task"] == "jtm.advance":
        draws = {name: np.array([request[name], end], np.int64) for name, end in draws.items()}
    problem, assigned = trial.problem, "word_topics" in draws
    try:
        if "doc_topic" in draws:
            tables = Counts(*(table[-1] for table in counts_of(problem, draws, rng)))
            return Finding(draws, bet=bet_on_counts(problem, tables, slack, rng))
        states = topics_of(problem, draws, rng)
    except ImpossibleDrawError as error:
        return Finding(draws, impossible=str(error))
    bet = bet_on_topics(trial, states[-1], slack, tags=assigned or "psi" in draws)
    return Finding(draws, states, bet, find_still(problem, states) if assigned else None)
