# The joint topic model in plain Python, with every task. LDA is the same model with no tags.
#
# Written by `kensan init`. Check it with:
#
#     kensan check jtm -- python3 examples/jtm.py

import bisect
import json
import math
import random
import sys

# ==== YOUR CODE GOES HERE: replace this part, or call your own code from it. ====


class Model:
    """A collapsed Gibbs sampler. It starts from the request's topics or, without them, from random ones.

    Delete any of the last three methods that your code lacks, and its task is declined.
    """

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
            self.documents.add(d, k)
            table.add(k, w)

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

    def assignments(self):
        """New flat lists, in the request's order."""
        return {"word_topics": self.topics[: self.n_words], "tag_topics": self.topics[self.n_words :]}

    def log_joint(self):
        return {"value": sum(table.log_probability() for table in (self.documents, self.words, self.tags))}

    def estimates(self):
        return {"theta": self.documents.means(), "phi": self.words.means(), "psi": self.tags.means()}

    def update_priors(self):
        tables = {"alpha": self.documents, "beta": self.words, "gamma": self.tags}
        return {name: table.updated_prior() for name, table in tables.items()}


class Table:
    """Counts under a Dirichlet prior on each row. A prior is one number, or one for each column."""

    def __init__(self, n_rows, n_columns, prior):
        self.given_prior = prior
        self.prior = prior if isinstance(prior, list) else [prior] * n_columns
        self.prior_sum = math.fsum(self.prior)
        self.counts = [[0] * n_columns for _ in range(n_rows)]
        self.totals = [0] * n_rows

    def add(self, row, column):
        self.counts[row][column] += 1
        self.totals[row] += 1

    def means(self):
        return [
            [(n + a) / (total + self.prior_sum) for n, a in zip(row, self.prior, strict=True)]
            for row, total in zip(self.counts, self.totals, strict=True)
        ]

    def log_probability(self):
        cells = (log_rising(self.prior[c], n) for row in self.counts for c, n in enumerate(row) if n)
        return math.fsum(cells) - math.fsum(log_rising(self.prior_sum, total) for total in self.totals)

    def updated_prior(self):
        """One step of Minka's fixed point. An empty table changes nothing."""
        if not any(self.totals):
            return self.given_prior
        below = math.fsum(digamma_rise(self.prior_sum, total) for total in self.totals)
        new = [
            a * math.fsum(digamma_rise(a, row[c]) for row in self.counts if row[c]) / below
            for c, a in enumerate(self.prior)
        ]
        if isinstance(self.given_prior, list):
            return [clip(a) for a in new]
        return clip(math.fsum(new) / len(new))


def log_rising(a, n):
    """log Γ(a + n) - log Γ(a), which as a difference would lose its digits for a large a."""
    return math.fsum(math.log(a + i) for i in range(n))


def digamma_rise(a, n):
    """Ψ(a + n) - Ψ(a)"""
    return math.fsum(1 / (a + i) for i in range(n))


def clip(a):
    return min(max(a, 1e-10), 1e6)


# ==== END OF YOUR CODE. The rest speaks the protocol. ====


def advance(model, sweeps):
    for _ in range(sweeps):
        model.sweep()
    return model.assignments()


def answer(request):
    task = request["task"]
    if task == "jtm.advance":
        return advance(Model(request), request["sweeps"])
    if task == "jtm.sample":
        model = Model(request)
        advance(model, request["burn_in"])
        draws = [advance(model, request["thin"]) for _ in range(request["draws"])]
        return {name: [draw[name] for draw in draws] for name in model.assignments()}
    method = task.removeprefix("jtm.")
    if method in ("log_joint", "estimates", "update_priors") and hasattr(Model, method):
        return getattr(Model(request), method)()
    raise Unsupported(f"no {task}")


class Unsupported(Exception):
    """Raise it anywhere to decline the request, with the reason."""


if __name__ == "__main__":
    for line in sys.stdin:
        try:
            reply = answer(json.loads(line))
        except Unsupported as reason:
            reply = {"unsupported": str(reason)}
        print(json.dumps(reply), flush=True)
