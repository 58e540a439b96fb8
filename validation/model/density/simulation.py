"""Simulates states together with their data. Each state is then an exact draw from its data's posterior."""

import time

import numpy as np
from pymc.pytensorf import compile as compile_random
from pytensor.graph.traversal import ancestors

from kensan.reference.running import INTERPRETED
from kensan.validation.model.density.factors import totals
from kensan.validation.model.density.graphs import Chance, Graph, Values, count, flat, spread, take
from kensan.validation.model.density.statement import Statement, frozen

#: Data this many times larger than the file's would try a program's arithmetic, and not its derivation.
_WILD = 1000
_TRIAL, _MIN_USABLE = 512, 0.03
#: States that are lost for what they are, and not for their data, would leave the others biased.
_MAX_LOST = 0.002


class Simulator:
    def __init__(self, statement: Statement) -> None:
        self.statement, self.usable = statement, 1.0
        self.rvs = frozen(statement.model.basic_RVs)
        self.graph: Graph | None = None
        #: For each state, as last measured.
        self.seconds = 0.0
        #: Why nothing can be simulated, completing "since ...".
        self.obstacle = self._stated_obstacle() or self._try()

    def __call__(self, wanted: int, rng: np.random.Generator) -> Values:
        parts: list[Values] = []
        start = time.process_time()
        while (missing := wanted - sum(map(count, parts))) > 0:
            values, usable, sound = self._draw(min(8192, int(missing / self.usable * 1.1) + 32), rng)
            if (usable & sound).any():
                parts.append(take(values, np.flatnonzero(usable & sound)))
        self.seconds = (time.process_time() - start) / sum(map(count, parts))
        return {name: np.concatenate([part[name] for part in parts], -1)[..., :wanted] for name in parts[0]}

    def other_data(self, states: Values, rng: np.random.Generator) -> Values:
        """The same states, with data drawn anew from each."""
        model, number = self.statement.model, count(states)
        graph = Graph(frozen(self.statement.given_free(model.observed_RVs)))
        chance = Chance(rng, number)
        drawn = graph.run({leaf: states.get(str(leaf.name), chance) for leaf in graph.inputs})
        return states | {rv.name: spread(x, number) for rv, x in zip(model.observed_RVs, drawn, strict=True)}

    def _stated_obstacle(self) -> str | None:
        model = self.statement.model
        if model.potentials:
            return f"the model has a Potential ({model.potentials[0].name})"
        for rv in model.free_RVs:
            if any(
                each.owner and "flat" in str(getattr(each.owner.op, "name", "")) for each in ancestors([rv])
            ):
                return f"the prior of {rv.name} is improper"
        for name, source in self.statement.copies.items():
            if source is None:
                return f"the data {name} are both observed and used in another way"
        return None

    def _try(self) -> str | None:
        rng = np.random.default_rng(0)
        try:
            try:
                self.graph = Graph(self.rvs)
                _, usable, sound = self._draw(_TRIAL, rng)
            except Exception:  # some operation can only be run by PyTensor, one draw at a time
                self.graph = None
                _, usable, sound = self._draw(_TRIAL, rng)
        except Exception as error:  # the model's own code may raise anything
            return f"PyMC cannot draw from the model ({str(error).strip().partition('\n')[0]})"
        self.usable = float(usable.mean())
        if self.usable < _MIN_USABLE:
            return "the prior is so vague, or so constrained, that hardly any of its draws can be used"
        if (usable & ~sound).sum() > max(1, _MAX_LOST * usable.sum()):
            return "the prior is so vague that its draws overflow"
        return None

    def _draw(self, number: int, rng: np.random.Generator) -> tuple[Values, np.ndarray, np.ndarray]:
        """The states; which have tame data and obey the constraints; and which have a finite density."""
        statement, chance = self.statement, Chance(rng, number)
        if self.graph:
            arrays = self.graph.run(dict.fromkeys(self.graph.inputs, chance))
        else:
            draw = compile_random([], self.rvs, random_seed=int(rng.integers(2**31)), mode=INTERPRETED)
            arrays = [np.stack(each, -1) for each in zip(*(draw() for _ in range(number)), strict=True)]
        values = {rv.name: spread(x, number) for rv, x in zip(statement.model.basic_RVs, arrays, strict=True)}
        with np.errstate(all="ignore"):
            values |= {name: variable.cleaned(values[name]) for name, variable in statement.variables.items()}
            usable = ~chance.failed
            for name, own in statement.own.items():
                usable &= (abs(flat(values[name])) <= _WILD * abs(own).max(initial=1)).all(axis=0)
        finite = np.isfinite(totals(statement.factors, values))
        for factor, holds in zip(statement.factors, finite, strict=True):
            if factor in statement.constraints:
                usable &= holds
        return values, usable, finite.all(axis=0)
