from functools import partial

import numpy as np
import pytest
from scipy.signal import lfilter

from kensan import validation
from kensan.validation import Verdict
from kensan.validation.core.batch_means import BATCHES, JointTest, Means
from kensan.validation.engine import Settings, run_checks
from kensan.validation.jtm.conformance import formulas
from kensan.validation.jtm.conformance.chains import observe
from kensan.validation.jtm.conformance.fixtures import scalar_fixtures, vector_fixtures
from kensan.validation.jtm.conformance.states import state_space
from kensan.validation.jtm.conformance.suite import checks
from kensan.validation.jtm.model import JTM
from kensan.validation.jtm.mutants.catalogue import CONTROLS, MUTANTS
from kensan.validation.jtm.mutants.sampling import with_switches
from kensan.validation.jtm.problem import Problem
from kensan.validation.jtm.tasks import TASKS
from kensan.validation.protocol.callables import in_process

VARIANTS = {variant.name: variant for variant in MUTANTS + CONTROLS}
plain = VARIANTS["plain"].answer


@pytest.fixture(autouse=True)
def on_tiny_corpora(monkeypatch):
    """The checks at scale have tests of their own."""
    monkeypatch.setattr(formulas, "all_cases", lambda thorough: [])


check = partial(validation.check, skip=["advance", "reach"])


def run_one(name, answer):
    (result,) = run_checks(
        [c for c in checks(True, True) if c.name.endswith(name)], in_process(answer, TASKS), Settings()
    )
    return result


@pytest.mark.parametrize(("model", "name"), [("jtm", "plain"), ("jtm", "counts"), ("lda", "parameters")])
def test_each_form_of_reply_passes_and_states_its_reach(model, name):
    report = check(model, VARIANTS[name].answer)
    assert report.verdict is Verdict.PASS
    assert "would have caught alpha off by" in report[f"{model}.sample.posterior"].summary


@pytest.mark.parametrize("name", ["k-beta", "sparse-cache-not-reset", "tags-not-redrawn", "joint-factored"])
def test_a_mistake_is_caught_and_named(name):
    failure = check("jtm", VARIANTS[name].answer).failures[0]
    assert failure.mistakes[0] == VARIANTS[name].description


@pytest.mark.parametrize("name", ["frozen", "argmax"])
def test_a_frozen_chain_fails_and_gets_no_name(name):
    failure = check("jtm", sample=VARIANTS[name].answer).failures[0]
    assert ("frozen" in failure.summary, failure.mistakes) == (True, ())


def test_the_request_of_a_failure_reproduces_it():
    wrong = VARIANTS["theta-not-shared"].answer
    failure = check("jtm", wrong)["jtm.sample.posterior"]
    first_kind, first, _, second_kind, second = failure.quantity.removeprefix("P(").split()[:5]
    reply = wrong(failure.request)
    shared = reply[f"{first_kind}_topics"][:, int(first)] == reply[f"{second_kind}_topics"][:, int(second)]
    assert shared.mean() == pytest.approx(failure.observed)


def test_an_unknown_mistake_is_caught_and_not_given_a_name():
    def favours_topic_zero(sampler):
        return {"alpha": sampler.alpha * np.where(np.arange(len(sampler.alpha)), 1, 1.3)}

    report = check("jtm", partial(with_switches, favours_topic_zero))
    assert report["jtm.sample.posterior"].verdict is Verdict.FAIL
    assert report["jtm.sample.posterior"].mistakes == ()


def test_a_slow_but_right_sampler_is_inconclusive():
    assert check("jtm", VARIANTS["lazy"].answer).exit_status == 3


def test_a_slow_chain_is_not_judged_on_events_that_it_may_never_meet():
    def tested(name):
        fixture, rng = scalar_fixtures(True)[1], np.random.default_rng(0)
        reply = VARIANTS[name].answer(fixture.problem.sample_request(rng, 8000, 64_000, 2))
        return observe(fixture, reply, rng).tested[0].names

    rare = "topics in use, on the tag-heavy corpus"  # is 1 in only a hundredth of the draws
    assert rare in tested("plain")
    assert rare not in tested("lazy")


def test_declining_every_sample_is_no_pass_but_declining_vectors_is():
    assert check("jtm", log_joint=plain, estimates=plain).exit_status == 3
    report = check("jtm", lambda r: {"unsupported": "numbers only"} if np.ndim(r["alpha"]) else plain(r))
    assert report.exit_status == 0
    assert report["jtm.sample.vector_priors"].verdict is Verdict.DECLINED


@pytest.mark.parametrize(
    ("name", "field", "change", "message"),
    [
        ("counts", "doc_topic", lambda table: table + 1, "do not add up"),
        ("counts", "topic_word", lambda table: table[:, ::-1], "tables disagree"),
        ("parameters", "phi", lambda table: 2 * table, "sum to 1"),
    ],
)
def test_draws_that_no_state_gives_fail(name, field, change, message):
    def answer(request):
        reply = VARIANTS[name].answer(request)
        return reply | {field: change(reply[field])}

    result = run_one("posterior", answer)
    assert result.verdict is Verdict.FAIL
    assert message in result.summary


@pytest.mark.parametrize("fixture", scalar_fixtures(True) + vector_fixtures(True), ids=lambda f: f.name)
def test_every_state_is_recognised_from_its_topics_and_from_its_counts(fixture):
    space, rng = state_space(fixture.problem), np.random.default_rng(0)
    topics = space.topics if space.labelled else rng.permutation(fixture.problem.n_topics)[space.topics]
    words, tags = np.split(topics, [len(fixture.problem.corpus.words)], axis=1)
    assert (space.locate({"word_topics": words, "tag_topics": tags}, rng) == np.arange(len(topics))).all()
    found = space.locate(fixture.problem.counts(topics)._asdict(), rng)
    np.testing.assert_allclose(space.probabilities[found], space.probabilities)


def test_batch_means_keep_their_level_on_correlated_draws():
    rng, runs, level = np.random.default_rng(0), 2000, 0.05
    series = lfilter([0.6], [1, -0.8], rng.standard_normal((runs, BATCHES * 100)))
    batches = series.reshape(runs, BATCHES, -1, 1).mean(axis=2)
    alarms = sum(
        JointTest([Means(["x"], np.zeros(1), np.ones(1), b, 100)], level).p_value < level for b in batches
    )
    assert abs(alarms - runs * level) < 3.3 * np.sqrt(runs * level * (1 - level))  # wrong 1 time in 1,000


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("name", "where"), [("large-pool", "131,072 apart"), ("stale-worker-at-scale", "words in all")]
)
def test_a_mistake_that_shows_only_at_scale_is_caught_there(name, where):
    assert where in validation.check("jtm", sample=VARIANTS[name].answer)["jtm.sample.reach"].where


@pytest.mark.parametrize(("name", "verdict"), [("parameters", "pass"), ("token-not-removed", "fail")])
def test_calibration_ranks_the_true_assignments(name, verdict):
    result = run_one("calibration", VARIANTS[name].answer)
    assert result.verdict == verdict
    assert "log joint" in result.evidence.by_quantity


def test_exported_cases_accept_right_answers_and_reject_each_wrong_formula():
    cases = JTM.cases()
    assert {Problem.from_request(case["request"]).n_topics for case in cases} >= {1, 2, 21}

    def passes(answer):
        return all(
            (abs(np.subtract(answer(case["request"])[name], right)) <= case["tolerance"][name]).all()
            for case in cases
            for name, right in case["reply"].items()
        )

    assert passes(plain)
    assert not any(
        passes(VARIANTS[name].answer) for name in ("joint-k-beta", "theta-unsmoothed", "update-k-dropped")
    )
