"""Asks the program for states, and learns which tasks it answers and how fast."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from kensan.validation.core.checks import Asking, Context
from kensan.validation.model.density.graphs import Values, count, spread, take
from kensan.validation.model.density.statement import Statement, as_fields
from kensan.validation.model.tasks import ADVANCE, SAMPLE
from kensan.validation.protocol.messages import PROTOCOL_VERSION, Declined, Reply, Request

#: Chains that are made of ``model.advance`` requests cost a start of the program for each draw.
MAX_ROUNDS = 24
_LONG_ENOUGH_TO_TIME = 0.3


class UnansweredError(Exception):
    """The program declined the requests, or broke on them."""


class Steps(NamedTuple):
    """States with their data, before and after some sweeps."""

    before: Values
    after: Values
    #: One of the requests.
    request: Request


class Chains(NamedTuple):
    #: Every draw with its data, one chain after another.
    states: Values
    number: int
    #: What each chain was given: its data, with the state that they were simulated from, if any.
    origins: Values
    request: Request

    def only(self, chosen: Any) -> "Chains":
        draws = np.arange(count(self.states)).reshape(self.number, -1)[chosen].ravel()
        return Chains(take(self.states, draws), len(chosen), take(self.origins, chosen), self.request)


class Asker:
    def __init__(self, statement: Statement) -> None:
        self.statement = statement
        #: By task: the variables that its replies hold, or why there are none.
        self.kept: dict[str, list[str]] = {}
        self.refusals: dict[str, str] = {}
        #: The seconds that one request takes by itself, by task, and that one sweep adds.
        self.request_seconds: dict[str, float] = {}
        self.sweep_seconds = 0.0

    def meet(self, starts: Callable[[int], Values], context: Context) -> Asking[None]:
        """`starts` gives that many states with data."""

        def requests(task: str, number: int, sweeps: int) -> list[Request]:
            if task == ADVANCE:
                return self.advancing(starts(number), sweeps, context)
            return self.sampling(starts(number), sweeps, 2, 1, context)

        tasks = (ADVANCE, SAMPLE)
        replies = yield [request for task in tasks for request in requests(task, 2, 1)]
        for task, pair in zip(tasks, (replies[:2], replies[2:]), strict=True):
            try:
                self.kept[task] = list(self._stacked(pair, draws=task == SAMPLE)[0])
            except UnansweredError as refusal:
                self.refusals[task] = str(refusal)
        first = len(context.rounds) - 1

        def timed(batch: Callable[[int], list[Request]], size: int, largest: int) -> Asking[float]:
            """The seconds for each unit of size, beyond those that the program takes to start."""
            while True:
                yield batch(size)
                starting = min(each.seconds for each in context.rounds[first:])
                seconds = context.rounds[-1].seconds - starting
                if seconds > max(_LONG_ENOUGH_TO_TIME, starting) or size >= largest:
                    return max(seconds, context.rounds[-1].seconds / 4) / size
                size = min(largest, int(size * np.clip(2 * _LONG_ENOUGH_TO_TIME / max(seconds, 1e-3), 3, 12)))

        if self.kept:
            task = next(iter(self.kept))
            largest = 2048 if task == ADVANCE else 256
            alone = yield from timed(lambda number: requests(task, number, 1), 16, largest)
            four = yield from timed(lambda sweeps: requests(task, 4, sweeps), 32, 16_384)
            self.sweep_seconds = four / 4
            self.request_seconds = dict.fromkeys(self.kept, max(alone - self.sweep_seconds, alone / 4))

    def advancing(self, states: Values, sweeps: Any, context: Context) -> list[Request]:
        number = count(states)
        free = as_fields({name: spread(states[name], number) for name in self.statement.variables})
        lengths = np.broadcast_to(sweeps, number).tolist()
        return [
            request | {"state": state, "sweeps": length}
            for request, state, length in zip(
                self._seeded(ADVANCE, states, context), free, lengths, strict=True
            )
        ]

    def sampling(
        self, origins: Values, burn_in: int, draws: int, thin: int, context: Context
    ) -> list[Request]:
        lengths = {"burn_in": burn_in, "draws": draws, "thin": thin}
        return [request | lengths for request in self._seeded(SAMPLE, origins, context)]

    def advance(self, states: Values, sweeps: Any, context: Context) -> Asking[Steps]:
        requests = self.advancing(states, sweeps, context)
        ends, answered = self._stacked((yield requests))
        before = take(states, answered)
        data = {name: before[name] for name in self.statement.own}
        return Steps(data | {name: before[name] for name in ends}, data | ends, requests[answered[0]])

    def chains(
        self, origins: Values, burn_in: int, draws: int, thin: int, context: Context
    ) -> Asking[Chains]:
        """One for the data of each of `origins`: by ``model.sample``, or else by advancing from there."""
        if SAMPLE in self.kept:
            requests = self.sampling(origins, burn_in, draws, thin, context)
            found, answered = self._stacked((yield requests), draws=True)
            origins, request = take(origins, answered), requests[answered[0]]
        else:
            state, kept = origins, []
            for sweeps in [burn_in + thin] + [thin] * (draws - 1):
                steps = yield from self.advance(state, sweeps, context)
                if count(steps.after) < count(origins):
                    raise UnansweredError(f"Some {ADVANCE} requests went unanswered.")
                state, request = state | steps.after, steps.request
                kept.append(steps.after)
            found = {
                name: np.stack([each[name] for each in kept], -1).reshape(*state[name].shape[:-1], -1)
                for name in self.kept[ADVANCE]
            }
        number = count(found) // draws
        data = take({name: origins[name] for name in self.statement.own}, np.repeat(range(number), draws))
        return Chains(data | found, number, origins, request)

    def _seeded(self, task: str, states: Values, context: Context) -> list[Request]:
        number, data = count(states), self.statement.data(states)
        seeds = context.rng.choice(2**31 - 1, number, replace=False) + 1
        return [
            {"protocol": PROTOCOL_VERSION, "task": task, "data": data[i % len(data)], "seed": seed}
            for i, seed in enumerate(seeds.tolist())
        ]

    def _stacked(self, replies: Sequence[Reply], draws: bool = False) -> tuple[Values, list[int]]:
        """The variables that all the answers hold, and the numbers of the replies that are answers."""
        answers = {i: reply for i, reply in enumerate(replies) if not isinstance(reply, Declined)}
        if 2 * len(answers) < len(replies):
            raise UnansweredError(next(reply.reason for reply in replies if isinstance(reply, Declined)))
        join = np.concatenate if draws else np.array
        found = {
            name: np.ascontiguousarray(np.moveaxis(join([each[name] for each in answers.values()]), 0, -1))
            for name in self.statement.variables
            if all(name in each for each in answers.values())
        }
        if not found:
            raise UnansweredError("No variable is in every reply.")
        return {name: self.statement.variables[name].cleaned(x) for name, x in found.items()}, list(answers)
