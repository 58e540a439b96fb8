"""The measurements. Contestants take turns, so that a slow spell on the machine hits them all."""

import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median, stdev

import numpy as np
from measuring import table
from samplers import ALPHA, BETA, GAMMA, Kensan, Mallet, Tomotopy, timed, token_lists

from kensan import Corpus
from kensan.fast import JointTopicModel, State
from kensan.inputs.corpus import Tokens
from kensan.inputs.priors import Priors

#: Every chain starts at random and runs in LEGS legs of LEG sweeps.
LEGS, LEG = 5, 6
REPEATS, NEW_DOCUMENTS = 3, 1000


def tomotopy_leg(n_topics: int) -> int:
    """With many topics tomotopy is slower than MALLET, and its speed is steady: one sweep a leg will do."""
    return LEG if n_topics <= 100 else 1


def untagged(corpus: Corpus) -> Corpus:
    return Corpus(corpus.words, Tokens.empty(corpus.n_documents))


def log_joint_per_token(corpus: Corpus, n_topics: int, topics) -> float:
    return State(corpus, n_topics, Priors(ALPHA, BETA, GAMMA), topics).log_joint() / len(topics)


class Bench:
    def __init__(self, corpora: dict[str, Corpus], topics: list[int]):
        self.corpora, self.topics, self.fits, self.tomotopy = corpora, topics, {}, {}
        self.cells = [(name, n_topics) for name in corpora for n_topics in topics]
        self.largest = max(corpora, key=lambda name: len(corpora[name].words))
        self.folder = tempfile.TemporaryDirectory()
        tiny = Corpus.from_tokens([["a", "b"], ["b"]])
        for n_topics in topics:  # compile, or load compiled code, before any clock starts
            for threads in (1, 2):
                JointTopicModel(n_topics).fit(tiny, 2, threads=threads, progress=False).infer(tiny)

    def trained(self, name: str, n_topics: int):
        """Kensan's fit and tomotopy's model, from `sweeps` if that has run."""
        if (name, n_topics) not in self.fits:
            corpus = untagged(self.corpora[name])
            ours, tomotopy = Kensan(corpus, n_topics), Tomotopy(corpus, n_topics)
            ours.sweep(LEGS * LEG)
            tomotopy.sweep(LEGS * tomotopy_leg(n_topics))
            return ours.fit, tomotopy.model
        return self.fits[name, n_topics], self.tomotopy[name, n_topics]

    def _race(self, name: str, n_topics: int) -> tuple[list, list]:
        tagged, corpus = self.corpora[name], untagged(self.corpora[name])
        mallet = Mallet(corpus, n_topics, Path(self.folder.name))
        ours, tomotopy = Kensan(corpus, n_topics), Tomotopy(corpus, n_topics)
        contestants = ours, tomotopy, mallet, Kensan(tagged, n_topics)
        mallet.wait_until_ready()
        tokens = [len(corpus.words)] * 3 + [len(tagged.words) + len(tagged.tags)]
        sweeps = [LEG, tomotopy_leg(n_topics), LEG, LEG]
        legs = list(zip(contestants, tokens, sweeps, strict=True))
        rates = np.array(
            [[size * n / sampler.sweep(n) / 1e6 for sampler, size, n in legs] for _ in range(LEGS)]
        )
        mallet.close()
        self.fits[name, n_topics], self.tomotopy[name, n_topics] = ours.fit, tomotopy.model

        medians = np.median(rates, axis=0)
        leads = rates[:, 0] / rates[:, 1 + medians[1:3].argmax()]
        lead = f"**{np.median(leads):.1f}x** ({leads.min():.1f}–{leads.max():.1f})"
        speed = [name, n_topics, *(f"{rate:.1f}" for rate in medians[:3]), lead, f"{medians[3]:.1f}"]
        reached = [
            f"{log_joint_per_token(corpus, n_topics, sampler.topics()):.4f}" if n == LEG else "–"
            for sampler, _, n in legs[:3]
        ]
        others = ours.model.fit(corpus, LEGS * LEG, thin=LEGS * LEG // 2, chains=2, seed=1, progress=False)
        seeds = np.append(others.traces["log_joint"][:, -1], ours.fit.traces["log_joint"][0, -1]) / tokens[0]
        return speed, [name, n_topics, *reached, f"{stdev(seeds):.4f}"]

    def sweeps(self) -> None:
        qualities = []

        def rows():
            for cell in self.cells:
                speed, quality = self._race(*cell)
                qualities.append(quality)
                yield speed

        header = ["Corpus", "K", "Kensan", "tomotopy", "MALLET"]
        table("Million tokens a second, one thread", [*header, "Lead (range)", "Kensan with tags"], rows())
        table(f"Log joint per token after {LEGS * LEG} sweeps", [*header, "sd over 3 seeds"], qualities)

    def threads(self) -> None:
        def row(n_topics: int) -> list:
            corpus, model = (
                untagged(self.corpora[self.largest]),
                JointTopicModel(n_topics, ALPHA, BETA, GAMMA),
            )
            sweeps = 80 if n_topics < 100 else 50 if n_topics < 1000 else 10

            def rate(threads: int) -> float:
                seconds, _ = timed(model.fit, corpus, sweeps, threads=threads, progress=False)
                return len(corpus.words) * sweeps / seconds / 1e6

            rates = np.array([(rate(1), rate(2)) for _ in range(REPEATS)])
            gain = f"**{np.median(rates[:, 1] / rates[:, 0]):.2f}x**"
            return [n_topics, sweeps, *(f"{rate:.1f}" for rate in np.median(rates, axis=0)), gain]

        header = ["K", "Sweeps", "One thread", "Two threads", "Gain"]
        table(f"Million tokens a second on {self.largest}, by threads", header, map(row, self.topics))

    def inference(self) -> None:
        def row(name: str, n_topics: int) -> list:
            fit, model = self.trained(name, n_topics)
            corpus = fit.corpus.select(np.flatnonzero(fit.corpus.words.lengths)[-NEW_DOCUMENTS:])
            documents = list(token_lists(corpus))

            def tomotopy_rate(count: int, together: bool) -> float:
                """In documents of mean length, since a slower mode is given fewer."""
                made = [model.make_doc(document) for document in documents[:count]]
                seconds, _ = timed(model.infer, made, iterations=100, workers=1, together=together)
                return sum(map(len, documents[:count])) / corpus.words.lengths.mean() / seconds

            count = max(1, NEW_DOCUMENTS * 10 // max(n_topics, 20))
            rates = [
                (
                    corpus.n_documents / timed(fit.infer, corpus, 100)[0],
                    tomotopy_rate(max(1, count // 10), False),
                    tomotopy_rate(max(50, count), True),
                )
                for _ in range(REPEATS)
            ]
            lead = median(ours / max(peers) for ours, *peers in rates)
            return [
                name,
                n_topics,
                *(f"{rate:,.0f}" for rate in np.median(rates, axis=0)),
                f"**{lead:.1f}x**",
            ]

        header = ["Corpus", "K", "Kensan", "tomotopy", "tomotopy, together", "Lead"]
        table("New documents a second, 100 sweeps each", header, (row(*cell) for cell in self.cells))

    def _footprint(self, library: str, name: str, n_topics: int, sweeps: int, copies: int = 1) -> list[float]:
        script, path = Path(__file__).with_name("footprint.py"), Path(self.folder.name, f"{name}.npz")
        command = map(str, [sys.executable, script, library, path, n_topics, sweeps, copies])
        return list(map(float, subprocess.check_output(list(command), text=True).split()))

    def memory(self) -> None:
        for name, corpus in self.corpora.items():
            np.savez(
                Path(self.folder.name, f"{name}.npz"), ids=corpus.words.ids, offsets=corpus.words.offsets
            )

        def row(name: str, n_topics: int) -> list:
            # Kensan's peak comes between stages, so it gets several sweeps. Untimed, so both run at once.
            with ThreadPoolExecutor() as pool:
                runs = pool.map(self._footprint, ("kensan", "tomotopy"), [name] * 2, [n_topics] * 2, (4, 1))
                return [name, n_topics, *(f"{run[2]:.0f}" for run in runs)]

        table(
            "Peak MiB above the imports", ["Corpus", "K", "Kensan", "tomotopy"], (row(*c) for c in self.cells)
        )
        n_topics, sweeps = self.topics[0], 4
        small, large = (
            self._footprint("kensan", self.largest, n_topics, sweeps, copies) for copies in (1, 10)
        )
        quantities = "Building the corpus, seconds", f"{sweeps} sweeps, seconds", "Peak MiB"
        rows = (
            [quantity, f"{one:.2f}", f"{ten:.2f}", f"{ten / one:.1f}x"]
            for quantity, one, ten in zip(quantities, small, large, strict=True)
        )
        table(f"Ten copies of {self.largest}, K = {n_topics}", ["", "One copy", "Ten copies", "Growth"], rows)
