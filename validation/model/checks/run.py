"""What the checks of one run share. They take turns, since each builds on what those before it found."""

from collections.abc import Callable

import numpy as np

from kensan.validation.core.checks import Context, Dialogue
from kensan.validation.core.results import Result, Verdict
from kensan.validation.model.checks.asking import Asker, Chains, Steps, UnansweredError
from kensan.validation.model.density.factors import totals
from kensan.validation.model.density.graphs import Values, count, spread, take
from kensan.validation.model.density.simulation import Simulator
from kensan.validation.model.statistics.identities import Identities
from kensan.validation.model.statistics.tally import Evidence
from kensan.validation.model.statistics.target import Target

IGNORES_DATA = Result(
    Verdict.INCONCLUSIVE,
    "The program ignores the data that it is sent. Read `data` from each request or, if the file's data are "
    "built into the program, check it with --own-data.",
    hint="If the file's data are built into the program, pass --own-data.",
)
_THOROUGH = 8


class Run:
    def __init__(self, simulator: Simulator, own_data: bool, effort: float) -> None:
        self.statement, self.simulator, self.effort = simulator.statement, simulator, effort
        self.asker = Asker(self.statement)
        #: Why only the file's data can be sent, completing "since ...".
        self.obstacle = "--own-data was given" if own_data else simulator.obstacle
        #: The chains that passed the local checks, for the global one.
        self.own_chains: Chains | None = None
        self.simulated_chains: Chains | None = None
        #: Whether some check has shown the sampler right, and whether one has shown it wrong.
        self.vouched_for = self.condemned = False
        self._met = False
        self._queue: list[object] = []
        self._targets: dict[frozenset[str], Target] = {}

    def in_turn(
        self, check: Callable[["Run", Context], Dialogue | Result], samples: bool, context: Context
    ) -> Dialogue:
        """Runs `check` once all that were started before it have ended."""
        self._queue.append(check)
        while self._queue[0] is not check:
            yield []
        try:
            if not self._met:
                self._met = True
                yield from self.asker.meet(lambda number: self.starts(number, context), context)
            if samples and not self.asker.kept:
                raise UnansweredError(" ".join(dict.fromkeys(self.asker.refusals.values())))
            if samples and self.condemned:
                raise UnansweredError("Not run, since the sampler has failed already.")
            outcome = check(self, context)
            result = outcome if isinstance(outcome, Result) else (yield from outcome)
        except UnansweredError as refusal:
            result = Result(Verdict.DECLINED, str(refusal))
        self._queue.pop(0)
        self.condemned |= samples and result.verdict is Verdict.FAIL
        return result

    def seconds(self, usual: float, context: Context) -> float:
        return usual * self.effort * (_THOROUGH if context.thorough else 1)

    def starts(self, number: int, context: Context) -> Values:
        """Simulated states with their data or, where there can be none, PyMC's start with the file's data."""
        return self.own_starts(number) if self.obstacle else self.simulator(number, context.rng)

    def own_starts(self, number: int) -> Values:
        return {name: spread(x, number) for name, x in self.statement.start.items()} | self.statement.own

    def need_simulation(self) -> None:
        if self.obstacle:
            raise UnansweredError(f"No data were simulated, since {self.obstacle}.")

    def target(self, states: Values) -> Target:
        kept = frozenset(states) - frozenset(self.statement.own)
        if kept not in self._targets:
            examples = states if self.simulator.obstacle else self.simulator(1024, np.random.default_rng(0))
            self._targets[kept] = Target(self.statement, kept, examples)
        return self._targets[kept]

    def doubts_itself(self, target: Target, exact: Values, context: Context) -> bool:
        """Whether simulated states fail the scores too, which clears the program.

        The model's density is then not that of its own simulation, or what was drawn back in is unconverged.
        """
        exact = {name: exact[name] for name in (*self.statement.own, *(v.name for v in target.kept))}
        batches = np.arange(count(exact)) % 64
        identities = Identities(target, exact, batches, self.seconds(2, context), context.rng)
        return Evidence(identities.tallies, 1e-4).p_value < 1e-4

    def ignores_data(self, target: Target, steps: Steps) -> bool:
        """Whether the replies, unlike the starts, suit the file's data better than those that were sent."""
        few = np.linspace(0, count(steps.after) - 1, 256).astype(int)

        def share_suiting_own(states: Values) -> float:
            states = target.completed(take(states, few), 0)
            sent, own = (totals(target.factors, x).sum(axis=0) for x in (states, states | self.statement.own))
            return float(np.mean(own > sent))

        before = share_suiting_own(steps.before)
        return share_suiting_own(steps.after) > max(0.9, before + 0.3)
