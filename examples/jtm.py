"""The joint topic model in plain Python, with every task of the protocol.

    kensan check jtm -- python3 examples/jtm.py

To check your own code, keep `answer` and the loop at the end, and replace `Model`.
"""

import bisect
import json
import math
import random
import sys


class Table:
    """Counts under a Dirichlet prior on each row. A prior is one number, or one for each column."""

    def __init__(self, n_rows, n_columns, prior):
        self.symmetric = not isinstance(prior, list)
        self.prior = [prior] * n_columns if self.symmetric else prior
        self.prior_sum = sum(self.prior)
        self.counts = [[0] * n_columns for _ in range(n_rows)]
        self.totals = [0] * n_rows

    def add(self, row, column, change):
        self.counts[row][column] += change
        self.totals[row] += change

    def estimate(self):
        return [
            [(n + a) / (total + self.prior_sum) for n, a in zip(row, self.prior, strict=True)]
            for row, total in zip(self.counts, self.totals, strict=True)
        ]

    def log_probability(self):
        return sum(
            sum(map(log_rising, self.prior, row)) - log_rising(self.prior_sum, total)
            for row, total in zip(self.counts, self.totals, strict=True)
            if total
        )

    def updated_prior(self, old):
        """One step of Minka's fixed point, kept within [1e-10, 1e6]. An empty table changes nothing."""
        if not any(self.totals):
            return old
        below = sum(digamma_rise(self.prior_sum, total) for total in self.totals)
        above = [sum(digamma_rise(a, row[c]) for row in self.counts) for c, a in enumerate(self.prior)]
        new = [a * rise / below for a, rise in zip(self.prior, above, strict=True)]
        return clip(sum(new) / len(new)) if self.symmetric else [clip(a) for a in new]


def log_rising(a, n):
    return math.lgamma(a + n) - math.lgamma(a)


def digamma_rise(a, n):
    """Ψ(a + n) - Ψ(a)"""
    return sum(1 / (a + i) for i in range(n))


def clip(a):
    return min(max(a, 1e-10), 1e6)


class Model:
    def __init__(self, request):
        self.n_topics = n_topics = request["n_topics"]
        self.documents = Table(len(request["words"]), n_topics, request["alpha"])
        self.words = Table(n_topics, request["n_word_types"], request["beta"])
        self.tags = Table(n_topics, request["n_tag_types"], request["gamma"])
        # Words and tags differ only in the table that they are counted in.
        self.tokens = [(d, w, self.words) for d, ids in enumerate(request["words"]) for w in ids]
        self.n_words = len(self.tokens)
        self.tokens += [(d, x, self.tags) for d, ids in enumerate(request["tags"]) for x in ids]
        self.random = random.Random(request.get("seed"))
        if "word_topics" in request:
            self.topics = request["word_topics"] + request["tag_topics"]
        else:
            self.topics = [self.random.randrange(n_topics) for _ in self.tokens]
        for (d, w, table), k in zip(self.tokens, self.topics, strict=True):
            self.documents.add(d, k, 1)
            table.add(k, w, 1)

    def sweep(self):
        topics, alpha, every_topic = self.topics, self.documents.prior, range(self.n_topics)
        for i, (d, w, table) in enumerate(self.tokens):
            in_document, counts, totals = self.documents.counts[d], table.counts, table.totals
            beta, beta_sum = table.prior[w], table.prior_sum
            k = topics[i]
            in_document[k] -= 1
            counts[k][w] -= 1
            totals[k] -= 1
            mass, cumulative = 0.0, []
            for k in every_topic:
                mass += (in_document[k] + alpha[k]) * (counts[k][w] + beta) / (totals[k] + beta_sum)
                cumulative.append(mass)
            k = topics[i] = bisect.bisect_left(cumulative, self.random.random() * mass)
            in_document[k] += 1
            counts[k][w] += 1
            totals[k] += 1


def answer(request):
    if request["task"] not in ("jtm.sample", "jtm.log_joint", "jtm.estimates", "jtm.update_priors"):
        return {"unsupported": "this program knows only the joint topic model"}
    model = Model(request)
    tables = model.documents, model.words, model.tags
    if request["task"] == "jtm.log_joint":
        return {"value": sum(table.log_probability() for table in tables)}
    if request["task"] == "jtm.estimates":
        return {name: table.estimate() for name, table in zip(("theta", "phi", "psi"), tables, strict=True)}
    if request["task"] == "jtm.update_priors":
        named = zip(("alpha", "beta", "gamma"), tables, strict=True)
        return {name: table.updated_prior(request[name]) for name, table in named}
    for _ in range(request["burn_in"]):
        model.sweep()
    reply = {"word_topics": [], "tag_topics": []}
    for _ in range(request["draws"]):
        for _ in range(request["thin"]):
            model.sweep()
        reply["word_topics"].append(model.topics[: model.n_words])
        reply["tag_topics"].append(model.topics[model.n_words :])
    return reply


if __name__ == "__main__":
    for line in sys.stdin:
        print(json.dumps(answer(json.loads(line))))
