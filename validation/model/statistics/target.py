"""The distribution that a sampler should leave in place: the posterior of the variables that it returns."""

import time
from collections.abc import Collection
from dataclasses import replace

import numpy as np

from kensan.validation.core.results import Result
from kensan.validation.model.density.factors import chunk_size, total, totals
from kensan.validation.model.density.graphs import Values, count, flat, spread, take
from kensan.validation.model.density.integrals import integrate
from kensan.validation.model.density.statement import Statement
from kensan.validation.model.density.variables import Variable
from kensan.validation.model.statistics.moves import Mover, Whole

_UNBOUNDED, _PROBED = 2**40, 300
_SWEEPS, _FEWEST_STATES = 96, 512


class Target:
    """A variable that is left out is integrated out exactly or, failing that, drawn back in by Metropolis."""

    def __init__(self, statement: Statement, kept: Collection[str], examples: Values) -> None:
        self.statement = statement
        self.kept = [variable for name, variable in statement.variables.items() if name in kept]
        self.omitted = [variable for name, variable in statement.variables.items() if name not in kept]
        number = count(examples)
        examples = {name: spread(x, number) for name, x in (statement.start | examples).items()}
        possible = np.flatnonzero(np.isfinite(totals(statement.factors, examples).sum(axis=0)))
        self.examples = take(examples, possible) if len(possible) else statement.start | statement.own
        few = take(self.examples, np.linspace(0, count(self.examples) - 1, 24).astype(int))
        self.ranges = {v.name: self._range(v, few) for v in statement.variables.values() if v.discrete}
        self.factors, self.redrawn = integrate(statement.factors, self.omitted, few, self.ranges)

    def movers(self, states: Values, variables: Collection[Variable] | None = None) -> list[Mover]:
        chosen = self.kept if variables is None else variables
        return [Mover(v, self.factors, self.ranges.get(v.name), states) for v in chosen]

    def affordable(self, states: Values, seconds: float) -> Whole:
        """The numbers of as many of the states as can be `completed` in that time, evenly spaced."""
        number = count(states)
        if self.redrawn:
            trial, start = take(self.examples, np.arange(256) % count(self.examples)), time.process_time()
            total(self.factors, trial)
            each = (time.process_time() - start) / 256 * _SWEEPS * sum(v.size + 1 for v in self.redrawn)
            number = min(number, max(_FEWEST_STATES, int(seconds / each)))
        return np.linspace(0, count(states) - 1, number).astype(int)

    def completed(self, states: Values, seed: int) -> Values:
        """With new draws of the variables that could not be integrated out."""
        if not self.redrawn:
            return states
        rng, size = np.random.default_rng(seed), chunk_size(states)
        starts = take(self.examples, rng.integers(count(self.examples), size=count(states)))
        states = states | {v.name: spread(starts[v.name], count(states)) for v in self.redrawn}
        movers, parts = self.movers(self.examples, self.redrawn), []
        for first in range(0, count(states), size):
            part = take(states, slice(first, first + size))
            with np.errstate(all="ignore"):
                for sweep in range(_SWEEPS):
                    for mover in movers:
                        part = mover.sweep(part, 30 if sweep < _SWEEPS // 2 else 3, rng)
            parts.append(part)
        return states | {v.name: np.concatenate([part[v.name] for part in parts], -1) for v in self.redrawn}

    def noted(self, result: Result) -> Result:
        """With what was left out said aloud, since a misspelt name would otherwise pass unseen."""
        names = ", ".join(variable.name for variable in self.omitted)
        notes = [f"{names}: not among the draws, and so taken to be integrated out."] if names else []
        return replace(result, unreached=(*result.unreached, *notes))

    def _range(self, variable: Variable, few: Values) -> range:
        """The values of a discrete variable, found by trying them. It has no end where they vary."""
        seen = self.examples[variable.name]
        tried = np.arange(seen.min() - _PROBED, min(seen.max(), seen.min() + 10 * _PROBED) + _PROBED + 1)
        (prior, *_) = (factor for factor in self.statement.factors if factor.owner == variable.name)
        ends = set()
        for number in range(count(few)):
            values = take(few, [number]) | {
                variable.name: np.broadcast_to(tried, (*variable.shape, len(tried)))
            }
            finite = tried[spread(np.isfinite(flat(prior.terms(values))).any(axis=0), len(tried))]
            ends.add((finite[0], finite[-1]) if len(finite) else (tried[0], tried[-1]))
        low, high = ends.pop() if len(ends) == 1 and not variable.fixed_total else (tried[0], tried[-1])
        if variable.custom:
            return range(seen.min(), (seen.max() if high == tried[-1] else max(high, seen.max())) + 1)
        return range(-_UNBOUNDED if low == tried[0] else low, _UNBOUNDED if high == tried[-1] else high + 1)
