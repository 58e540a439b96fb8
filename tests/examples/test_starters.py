"""Every starter, in every language that is installed, against the reference."""

import json
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from kensan.inputs.corpus import Corpus
from kensan.inputs.priors import Priors
from kensan.reference.jtm.enumeration import enumerate_posterior
from kensan.validation.jtm.problem import Problem
from kensan.validation.registry import find_model

#: The chance that one statistical assertion fails a right starter.
LEVEL = 1e-6
UNKNOWN = {"protocol": 1, "task": "tomorrow.task", 'a "\\ μ}': [[], {}, None, True, "]", -1e-300]}


def topic_problem(words, tags, n_types, n_topics, priors):
    corpus = Corpus.from_ids(words, tags, n_word_types=n_types[0], n_tag_types=n_types[1])
    return Problem(corpus, n_topics, Priors(*(np.array(prior)[()] for prior in priors)))


def advance(problem, topics, sweeps, seed=1):
    words, tags = np.split(topics, [len(problem.corpus.words)])
    start = {"word_topics": words.tolist(), "tag_topics": tags.tolist()}
    return problem.request("jtm.advance", seed=seed, sweeps=sweeps, **start)


def topics_in(reply):
    return np.hstack([reply["word_topics"], reply["tag_topics"]]).astype(int)


@cache
def exported_cases(model):
    return find_model(model).cases()


def count_right_answers(cases, replies):
    answered = [
        (case, reply) for case, reply in zip(cases, replies, strict=True) if "unsupported" not in reply
    ]
    for case, reply in answered:
        for name, value in reply.items():
            assert (abs(np.subtract(value, case["reply"][name])) <= case["tolerance"][name]).all(), case
    return len(answered)


def test_a_topic_sampler_reaches_the_posterior_and_counts_its_sweeps(starter):
    problem = topic_problem([[0, 1], [], [1]], [[0], [], [1]], (3, 2), 2, ([0.5, 2.0], [0.3, 1.0, 2.0], 0.4))
    ones = np.ones(5, int)
    lda = topic_problem([[0]], None, (1, 0), 1, (0.1, 0.1, 0.1))
    unknown, still, mixed, every, thinned, single, chain = starter("jtm").ask(
        [
            UNKNOWN,
            advance(problem, ones, sweeps=0),
            advance(problem, np.arange(5) % 2, sweeps=0),
            problem.request("jtm.sample", seed=2**31 - 1, burn_in=0, draws=20, thin=1),
            problem.request("jtm.sample", seed=2**31 - 1, burn_in=2, draws=6, thin=3),
            lda.request("jtm.sample", seed=1, burn_in=0, draws=2, thin=1),
            # Twelve sweeps apart, the draws of so small a problem are as good as independent.
            problem.request("jtm.sample", seed=3, burn_in=12, draws=2000, thin=12),
        ]
    )
    assert "unsupported" in unknown
    assert (topics_in(still).tolist(), topics_in(mixed).tolist()) == ([1] * 5, [0, 1, 0, 1, 0])
    assert np.array_equal(topics_in(thinned), topics_in(every)[4::3])
    assert (np.ravel(single["word_topics"]).tolist(), single["tag_topics"]) == ([0, 0], [[], []])
    seen = np.bincount(topics_in(chain) @ 2 ** np.arange(5)[::-1], minlength=32)
    assert stats.chisquare(seen, 2000 * enumerate_posterior(*problem.parts).probabilities).pvalue > LEVEL


def test_a_gp_gives_the_exported_answers(starter):
    cases = exported_cases("gp")
    many = {"x": [[0.0]] * 5001, "y": [0.0] * 5001, "kernel": {"type": "constant", "variance": 1}}
    requests = [UNKNOWN, cases[0]["request"] | many, *(case["request"] for case in cases)]
    # With spaces, as when a user replays the file of cases.
    unknown, too_large, *replies = starter("gp").ask(requests, json.dumps)
    assert "unsupported" in unknown
    assert "rows" in too_large["unsupported"]
    assert count_right_answers(cases, replies) > len(cases) / 2


def test_the_sampler_of_a_stated_model_keeps_its_posterior_and_knows_its_density(starter):
    rng = np.random.default_rng(0)
    priors = {"mu": stats.norm(1, 2), "tau": stats.gamma(3, scale=1 / 2)}

    def log_density(data, mu, tau):
        likelihood = stats.norm.logpdf(data["y"], mu, tau**-0.5).sum()
        return priors["mu"].logpdf(mu) + priors["tau"].logpdf(tau) + likelihood

    # A state drawn from the prior is a draw from the posterior of the data that are drawn from it.
    starts = [{name: prior.rvs(random_state=rng) for name, prior in priors.items()} for _ in range(1000)]
    sets = [{"y": rng.normal(state["mu"], state["tau"] ** -0.5, 2).tolist()} for state in starts]
    data = sets[0]
    unknown, first, second, every, thinned, *ends = starter("model").ask(
        [
            UNKNOWN,
            *({"task": "model.log_density", "data": data, "state": state} for state in starts[:2]),
            {"task": "model.sample", "data": data, "seed": 1, "burn_in": 0, "draws": 20, "thin": 1},
            {"task": "model.sample", "data": data, "seed": 1, "burn_in": 2, "draws": 6, "thin": 3},
            *(
                {"task": "model.advance", "data": sets[i], "state": state, "seed": i + 1, "sweeps": 3}
                for i, state in enumerate(starts)
            ),
        ]
    )
    assert "unsupported" in unknown
    assert first["value"] - second["value"] == pytest.approx(
        log_density(data, **starts[0]) - log_density(data, **starts[1])
    )
    assert thinned == {name: every[name][4::3] for name in priors}
    for name, prior in priors.items():
        below, above = (log_density(data, **starts[0] | {name: starts[0][name] + h}) for h in (-1e-6, 1e-6))
        assert first["gradient"][name] == pytest.approx((above - below) / 2e-6, rel=1e-5)
        assert all(end[name] != start[name] for start, end in zip(starts, ends, strict=True))
        assert stats.kstest([end[name] for end in ends], prior.cdf).pvalue > LEVEL


@pytest.mark.parametrize("language", ["python"])
@pytest.mark.parametrize("model", ["jtm", "lda"])
def test_python_gives_every_exported_answer_of_the_topic_model(starter, model):
    cases = exported_cases(model)
    assert len({case["request"]["task"] for case in cases}) == 3
    replies = starter(model).ask([case["request"] for case in cases])
    assert count_right_answers(cases, replies) == len(cases)


@pytest.mark.thorough
@pytest.mark.parametrize(("n_tokens", "n_types", "n_topics"), [(300_000, 70_000, 3), (2200, 2200, 2200)])
def test_a_topic_sampler_takes_the_largest_requests(starter, n_tokens, n_types, n_topics):
    """Under a tiny beta, and with no topic empty, a token goes only where another of its type is."""
    rng = np.random.default_rng(0)
    types = np.repeat(np.arange(n_types), n_tokens // n_types + 1)[::-1]
    words = [ids.tolist() for ids in np.split(types, np.sort(rng.integers(len(types), size=n_types)))]
    problem = topic_problem(words, None, (n_types, 0), n_topics, (1e3, np.full(n_types, 1e-12), 1.0))
    start = n_topics - 1 - types % n_topics
    scattered = rng.integers(n_topics, size=len(types))
    kept, moved = starter("lda").ask([advance(problem, start, 1), advance(problem, scattered, 1)])
    assert np.mean(topics_in(kept) == start) > 0.999
    assert np.mean(topics_in(moved) != scattered) > 0.25


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("language", "model"),
    [("python", "jtm"), ("r", "jtm"), ("julia", "jtm"), ("javascript", "gp"), ("c", "gp"), ("c", "model")],
)
def test_the_printed_command_passes(starter, model):
    report = starter(model).check()
    assert report["verdict"] == "pass", report


@pytest.mark.thorough
@pytest.mark.parametrize("language", ["c"])
def test_lda_passes_and_a_bug_planted_in_it_is_named(starter):
    program, source = starter("lda"), Path("lda_adapter.c")
    assert program.check()["verdict"] == "pass"
    source.write_text(source.read_text().replace("+ s->prior_sum)", "+ K * s->prior[w])"))
    named = [mistake for check in program.check()["checks"] for mistake in check["mistakes"] or ()]
    assert "K*beta" in named[0]
