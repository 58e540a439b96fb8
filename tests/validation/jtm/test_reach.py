from functools import partial

import numpy as np
import pytest
from scipy.special import softmax

from kensan.reference.jtm.collapsed import log_joint_of_counts
from kensan.reference.jtm.enumeration import enumerate_posterior
from kensan.validation import Verdict, check
from kensan.validation.core.checks import Round
from kensan.validation.jtm.conformance import diagnosis, formulas
from kensan.validation.jtm.conformance.conditionals import Conditionals
from kensan.validation.jtm.conformance.fixtures import make_problem
from kensan.validation.jtm.conformance.large_counts import cell_conditional
from kensan.validation.jtm.conformance.pace import Pace
from kensan.validation.jtm.conformance.reach import samplers, urn
from kensan.validation.jtm.conformance.reach.axes import AXES, ORDINARY, all_cases
from kensan.validation.jtm.conformance.reach.designs import Design, simulate
from kensan.validation.jtm.conformance.subject import Abilities
from kensan.validation.jtm.mutants import gibbs
from kensan.validation.jtm.mutants.catalogue import CONTROLS, MUTANTS
from kensan.validation.jtm.mutants.gibbs import Sampler
from kensan.validation.jtm.mutants.sampling import with_switches
from kensan.validation.jtm.oracle import right_answer
from kensan.validation.jtm.problem import Problem

VARIANTS = {variant.name: variant for variant in MUTANTS + CONTROLS}
plain = VARIANTS["plain"].answer
CHECKS = (
    "posterior",
    "vector_priors",
    "advance",
    "reach",
    "schedule",
    "large_counts",
    "log_joint",
    "estimates",
    "update_priors",
)


@pytest.fixture
def run(monkeypatch):
    """One check, on the ordinary corpus and those whose names hold some text, and without the catalogue."""
    monkeypatch.setattr(diagnosis, "diagnose", lambda chains: ())

    def run(name, answer, *wanted, **options):
        cases = [ORDINARY, *(case for case in all_cases(False) if any(text in case.name for text in wanted))]
        for module in (samplers, formulas):
            monkeypatch.setattr(module, "all_cases", lambda thorough: cases)
        skip = [each for each in CHECKS if each != name]
        return check("jtm", answer, skip=skip, **options).results[0]

    return run


def trial(design, seed=0, **abilities):
    return simulate(design, True, Abilities(**abilities), np.random.default_rng(seed))


def test_a_tokens_conditional_is_the_joints():
    made = trial(Design(3, 4, n_vectors=3))
    tokens = np.arange(len(made.topics))
    states = np.where(np.eye(len(tokens), dtype=bool)[:, None], np.arange(3)[:, None], made.topics)
    exact = softmax(log_joint_of_counts(made.problem.counts(states), made.problem.priors), axis=1)
    np.testing.assert_allclose(Conditionals(made.problem, made.topics[None], tokens).chances()[0], exact)


@pytest.mark.parametrize("design", [Design(n_filled=200), Design(20, 40, (20, 3), priors=(0.1, 0.01, 0.001))])
@pytest.mark.parametrize("bags", [False, True])
def test_true_topics_win_no_bet(design, bags):
    """Each p-value is valid, so a right test fails here at most 50 times in 10^6."""
    for seed in range(25):
        made = trial(design, seed, bags=bags)
        tables, rng = made.problem.counts(made.topics), np.random.default_rng(seed)
        bets = urn.bet_on_topics(made, made.topics, 0), urn.bet_on_counts(made.problem, tables, 0, rng)
        assert max(bet.evidence for bet in bets) < np.log(1e6)


def test_shuffled_topics_lose_in_either_form_unless_the_bias_is_tolerated():
    made, rng = trial(Design()), np.random.default_rng(0)
    topics = rng.permutation(made.topics)
    assert urn.bet_on_topics(made, topics, 0).evidence > 50
    assert urn.bet_on_counts(made.problem, made.problem.counts(topics), 0, rng).evidence > 50
    assert urn.bet_on_topics(made, topics, 2.0).evidence < 0


def test_the_axes_go_past_the_usual_thresholds():
    extremes = [axis.measure(trial(axis.design(axis.values[-1]))) for axis in AXES]
    topics, types, documents, *counts, alpha, beta = extremes
    assert topics > 2048
    assert min(types, documents) > 2**16
    assert min(counts) >= 2 * 2**16
    assert alpha == beta == 0.001


def narrow_topics(request):
    reply = plain(request)
    return {name: topics % 64 for name, topics in reply.items()}


def clamped_alpha(request):
    return plain(request | {"alpha": max(request["alpha"], 0.02)})


def tag_prior_at_large_k(sampler):
    scale = np.where(np.arange(len(sampler.type_prior)) >= sampler.n_word_types, 8, 1) ** (
        len(sampler.alpha) > 50
    )
    return {"type_prior": sampler.type_prior * scale, "total_prior": sampler.total_prior * scale[[0, -1]]}


def last_document_left_out(sampler):
    return {"redrawn": (sampler.documents < sampler.documents[-1]) | (sampler.documents[-1] < 1000)}


@pytest.mark.parametrize("name", ["advance", "reach"])
@pytest.mark.parametrize(
    ("answer", "cases", "where"),
    [
        (
            narrow_topics,
            ("43 topics", "83 topics"),
            ["none from 64 to 82", "not with 64 topics"],
        ),
        (clamped_alpha, ("alpha =",), ["document factor", "alpha = 0.0"]),
        (
            partial(with_switches, tag_prior_at_large_k),
            ("43 topics", "83 topics"),
            ["tags' step", "type factor"],
        ),
        (VARIANTS["long-documents-cut"].answer, ("of 640",), ["document is over 255 are never redrawn"]),
        (VARIANTS["documents-in-a-byte"].answer, ("of 640",), ["documents of"]),
        (VARIANTS["types-in-a-byte"].answer, ("680 times",), ["a type used"]),
    ],
)
def test_a_fault_beyond_a_threshold_is_caught_and_placed(run, name, answer, cases, where):
    result = run(name, answer, *cases)
    assert result.verdict is Verdict.FAIL
    assert all(text in result.where for text in where), result.where
    assert not result.mistakes


def test_one_document_that_is_never_redrawn_is_found(run):
    result = run("reach", partial(with_switches, last_document_left_out), "large priors")
    assert "never redrawn" in result.where


@pytest.mark.parametrize("name", ["counts", "parameters"])
@pytest.mark.thorough
def test_the_other_forms_of_reply_are_tested_at_scale(run, name):
    def answer(request):
        return VARIANTS[name].answer(request | {"alpha": max(request["alpha"], 0.05)})

    assert run("reach", VARIANTS[name].answer, "alpha = 0.01").verdict is Verdict.PASS
    result = run("reach", answer, "alpha = 0.01")
    assert result.verdict is Verdict.FAIL
    assert "Answer jtm.advance" in result.unreached[0]


@pytest.mark.parametrize("chance", [0.2, 0.03, 0.003])
@pytest.mark.parametrize("name", ["advance", "reach"])
@pytest.mark.thorough
def test_a_slow_sampler_is_not_failed(run, name, chance):
    def answer(request):
        """Each sweep redraws a few tokens, chosen afresh."""
        fewer = {key: max(1, round(request[key] * chance)) for key in ("sweeps", "burn_in") if key in request}
        slowed = {"random_scan": True, "sweep_chance": 1.0 if "sweeps" in request else chance}
        return with_switches(slowed, request | fewer)

    assert run(name, answer, "alpha = 0.01", "of 640", "21 topics").verdict is not Verdict.FAIL


def test_an_advance_that_returns_its_start_is_no_pass(run):
    assert run("advance", lambda request: request).verdict is Verdict.INCONCLUSIVE


def test_a_crash_beyond_a_size_is_placed(run):
    result = run(
        "advance", lambda request: plain(request) if request["n_topics"] <= 32 else [][0], "43 topics"
    )
    assert "IndexError" in result.summary
    assert "from 33 topics on, but not with 32 topics" in result.where


def test_a_formula_that_is_wrong_only_at_scale_is_caught(run):
    def answer(request):
        return right_answer(
            request | {"words": [[word % 2**16 for word in each] for each in request["words"]]}
        )

    assert run("log_joint", answer, "5,000 types").verdict is Verdict.PASS
    assert " types on" in run("log_joint", answer, "5,000 types", "70,000 types").where


def test_single_precision_is_suggested_and_then_passes(run):
    def answer(request):
        return {name: np.float32(value) * np.float32(1.0001) for name, value in right_answer(request).items()}

    assert "--precision float32" in run("update_priors", answer).hint
    assert run("update_priors", answer, precision="float32").verdict is Verdict.PASS


@pytest.mark.thorough
def test_a_prior_that_leaves_its_bounds_fails(run):
    def answer(request):
        return {name: np.where(value == 1e-10, 0, value) for name, value in right_answer(request).items()}

    assert (
        check("lda", update_priors=answer, skip="sample")["lda.update_priors.vector_priors"].verdict
        is Verdict.FAIL
    )


def in_bags(request):
    return plain(request | {side: list(map(sorted, request[side])) for side in ("words", "tags")})


def one_prior(answer, request):
    return answer(request) if request["beta"] == request["gamma"] else {"unsupported": "one prior"}


def without_psi(request):
    return {name: draws for name, draws in VARIANTS["parameters"].answer(request).items() if name != "psi"}


@pytest.mark.parametrize("name", ["posterior", "reach"])
@pytest.mark.parametrize(
    ("answer", "note"),
    [(in_bags, "unsorted documents"), (partial(one_prior, plain), "a gamma that differs"), (without_psi, "")],
)
@pytest.mark.thorough
def test_a_program_that_lacks_a_feature_is_offered_problems_without_it(run, name, answer, note):
    result = run(name, answer, "8 topics")
    assert result.verdict is Verdict.PASS
    assert name == "reach" or note in "".join(result.unreached)


@pytest.mark.thorough
def test_and_it_is_still_caught_there(run):
    assert run("posterior", partial(one_prior, VARIANTS["v-for-s"].answer)).verdict is Verdict.FAIL
    assert run("log_joint", partial(one_prior, VARIANTS["joint-factored"].answer)).mistakes


@pytest.mark.parametrize(("field", "where"), [("seed", "The seed"), ("burn_in", "burn_in"), ("thin", "thin")])
def test_an_ignored_field_is_caught(run, field, where):
    assert run("schedule", lambda request: plain(request | {field: 1})).where.startswith(where)


@pytest.mark.thorough
def test_a_bias_is_tolerated_only_if_shown_to_be_small_enough(run):
    def answer(request):
        return plain(request | {"alpha": 1.3 * request["alpha"]})

    needed = float(run("posterior", answer).hint.split()[-1].rstrip("."))
    assert run("posterior", answer, tolerate=needed).verdict is Verdict.PASS
    assert run("posterior", answer, tolerate=needed / 10).verdict is Verdict.FAIL


@pytest.mark.parametrize(
    ("name", "where"),
    [
        ("k-beta", "words' step, the denominator"),
        ("bare-gamma", "tags' step, the denominator (M_k + S*gamma) has too small a prior"),
        ("theta-not-shared", "document factor heeds the document's other side too weakly"),
        ("alpha-as-total", "document factor"),
    ],
)
@pytest.mark.thorough
def test_the_faulty_factor_is_told_without_the_catalogue(run, name, where):
    assert where in run("posterior", VARIANTS[name].answer).where


def test_a_slow_program_is_sent_what_fits_and_a_quick_one_everything():
    requests = [
        trial(Design(n_filled=n)).problem.sample_request(np.random.default_rng(0), 9, 1, 1)
        for n in (10, 100, 1000)
    ]

    def affordable(seconds_for_the_middle_one):
        rounds = [Round(requests[:1], 0.5), Round(requests[1:2], 0.5 + seconds_for_the_middle_one)]
        return len(Pace(42).affordable(requests, lambda request: request, rounds, seconds=10))

    assert [affordable(seconds) for seconds in (0.01, 2, 20)] == [3, 2, 1]


def test_ids_that_collide_in_sixteen_bits_are_caught(run):
    def answer(request):
        return plain(request | {"words": [[word % 2**16 for word in each] for each in request["words"]]})

    assert "narrower integer" in run("advance", answer, "70,000 types").where


@pytest.mark.parametrize("cell", range(4))
def test_a_cells_conditional_is_the_enumerated_posteriors(cell):
    problem = make_problem([[0] * 4, [1] * 3], [[], [0, 0, 1, 1]], 2, (0.4, 0.7, 1.3))
    exact = enumerate_posterior(problem.corpus, 2, problem.priors)
    counts = (np.hstack([exact.word_topics, exact.tag_topics]) == 0) @ np.eye(4, dtype=int)[problem.types]
    given = np.array([3, 1, 2, 1])
    alike = np.delete(counts == given, cell, axis=1).all(axis=1)
    chances = np.bincount(counts[alike, cell], exact.probabilities[alike])
    assert cell_conditional(problem, given[None], cell)[0] == pytest.approx(chances / chances.sum())


@pytest.mark.thorough
def test_large_counts_that_vary_too_little_are_caught(run):
    def answer(request):
        return plain(request | {"alpha": 100 * request["alpha"], "beta": 100 * request["beta"]})

    assert run("large_counts", plain).verdict is Verdict.PASS
    assert "vary too little" in run("large_counts", answer).where


def from_one_topic(request):
    sampler = Sampler.of(Problem.from_request(request))
    rng, start, *lengths = sampler.schedule(request)
    return sampler.reply(request, gibbs._run(sampler, (rng, 0 * start, *lengths)))


@pytest.mark.thorough
def test_a_chain_that_is_slow_to_leave_a_lopsided_start_is_not_failed(run):
    result = run("reach", from_one_topic, "alpha = 0.001", "70,000 types")
    assert result.verdict is Verdict.PASS
    assert "moves too little" in result.unreached[-1]


@pytest.mark.thorough
def test_a_fault_in_rare_events_is_not_taken_for_slowness(run):
    def answer(request):
        return plain(request | {"alpha": request["alpha"] / (100 if request["alpha"] < 0.01 else 1)})

    assert run("reach", answer, "tiny weights").verdict is Verdict.FAIL


@pytest.mark.parametrize("name", ["counts", "parameters"])
@pytest.mark.thorough
def test_vector_priors_pass_in_every_form_though_one_corpus_has_a_lone_tag_type(run, name):
    assert run("vector_priors", VARIANTS[name].answer).verdict is Verdict.PASS
