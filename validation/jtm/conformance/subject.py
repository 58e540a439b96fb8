"""What the checks of one run learn about the program: what it declines, how it replies, and how fast."""

from dataclasses import dataclass, field

import numpy as np

from kensan.inputs.priors import Concentration
from kensan.validation.core.checks import Asking
from kensan.validation.jtm.conformance.fixtures import make_problem
from kensan.validation.jtm.conformance.pace import Pace
from kensan.validation.protocol.messages import Broken, Declined, Reply, Request

#: Two types in an order that neither sorting nor grouping would leave alone.
_JUMBLED = [1, 0, 0, 1, 0, 1, 1, 0] * 6


@dataclass(frozen=True)
class Abilities:
    """A program is offered problems without the features that it declines."""

    #: The first field of a reply to ``jtm.sample``: ``word_topics``, ``doc_topic`` or ``theta``.
    form: str = "word_topics"
    own_gamma: bool = True
    own_alpha: bool = True
    unused_types: bool = True
    empty_documents: bool = True
    #: It lists each document's tokens by type, whatever their order in the request.
    bags: bool = False

    def tied(self, alpha: Concentration, beta: Concentration, gamma: Concentration) -> list[Concentration]:
        """The priors, with those that the program cannot tell apart set to the smallest of them."""
        priors = [alpha, beta, gamma]
        chosen = (not self.own_alpha, True, not self.own_gamma)
        together = [i for i in range(3) if chosen[i] and not np.ndim(priors[i])]
        return [min(float(priors[j]) for j in together) if i in together else priors[i] for i in range(3)]

    def unreached(self) -> tuple[str, ...]:
        features = {
            "a gamma that differs from beta": self.own_gamma,
            "an alpha that differs from beta": self.own_alpha,
            "types that no document uses (and so large vocabularies and small betas)": self.unused_types,
            "empty documents": self.empty_documents,
        }
        notes = [f"{feature}, which the program declines." for feature, able in features.items() if not able]
        if self.bags:
            notes.append("unsorted documents, since replies list each document's tokens by type.")
        return tuple(notes)


@dataclass
class Subject:
    tags: bool
    pace: Pace
    abilities: Abilities = field(default_factory=Abilities)
    #: Whether it answers ``jtm.advance``.
    advances: bool = False
    #: Whether its chain is seen to move freely on an ordinary corpus.
    lively: bool = False
    #: Whether a check of its chains on tiny corpora has failed.
    wrong_when_tiny: bool = False
    #: Whether it mixes too slowly there, or on large counts. Then a bias at scale may be left from its start.
    slow: bool = False
    #: The known mistakes that explain its chains on tiny corpora.
    mistakes: tuple[str, ...] = ()
    _met: bool = False

    def meet(self, rng: np.random.Generator) -> Asking[None]:
        """Every sampling check spends its first round here. The first to come sends the probes."""
        if self._met:
            yield []
            return
        self._met = True
        words, tags, equal = [[0, 1], [1, 2]], [[0], [1]], (0.5, 0.5, 0.5)
        probes = {
            "plain": (words, tags, equal, (0, 0)),
            "own_gamma": (words, tags, (0.5, 0.5, 0.7), (0, 0)),
            "own_alpha": (words, tags, (0.7, 0.5, 0.5), (0, 0)),
            "unused_types": (words, tags, equal, (1, 1)),
            "empty_documents": ([*words, []], [*tags, []], equal, (0, 0)),
        }
        problems = [make_problem(w, t if self.tags else None, 2, p, u) for w, t, p, u in probes.values()]
        requests = [problem.sample_request(rng, 1, 1, 1) for problem in problems]
        plain, *features, order = yield [*requests, _order_request(self.tags, rng)]
        if not isinstance(plain, Declined):
            able = (isinstance(reply, Broken) or not isinstance(reply, Declined) for reply in features)
            found = dict(zip(list(probes)[1:], able, strict=True))
            self.abilities = Abilities(next(iter(plain)), **found, bags=_in_bags(order))


def _order_request(tags: bool, rng: np.random.Generator) -> Request:
    """Under these priors each of the two types takes a topic of its own, which shows where its tokens are."""
    problem = make_problem([_JUMBLED], [[0]] if tags else None, 2, (20.0, 0.2, 0.2))
    return problem.sample_request(rng, burn_in=200, draws=8, thin=20)


def _in_bags(reply: Reply) -> bool:
    """Whether the topics come in two runs. A slip does no harm, as sorted documents suit every program."""
    if isinstance(reply, Declined) or "word_topics" not in reply:
        return False
    first, last = (part.mean(axis=1) for part in np.array_split(reply["word_topics"], 2, axis=1))
    return bool(np.mean(abs(first - last)) > 0.45)
