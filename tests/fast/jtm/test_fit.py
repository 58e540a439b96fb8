import pickle
import signal
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest

from kensan import Corpus, InputError
from kensan.fast import JointTopicModel, State, TopicFit
from kensan.inputs.priors import Priors
from kensan.reference.jtm import collapsed

KERNELS = ["dense", "sparse"]


def assert_same(first, second):
    first, second = first.to_arrays(), second.to_arrays()
    for name in first.keys() - {"threads"}:
        np.testing.assert_array_equal(first[name], second[name], err_msg=name)


class PicklingExecutor(ThreadPoolExecutor):
    """Runs every task twice, on pickled copies, as a cluster that loses a worker may."""

    def submit(self, function, *arguments):
        def run():
            for _ in range(2):
                copy, copied_arguments = pickle.loads(pickle.dumps((function, arguments), protocol=4))
                result = copy(*copied_arguments)
            return pickle.loads(pickle.dumps(result))

        return super().submit(run)


def test_planted_topics_are_found(fitted):
    letters = fitted.top_words(10).groupby("topic")["word"].agg(lambda words: "".join({w[0] for w in words}))
    assert sorted(letters) == ["a", "b", "c"]
    assert fitted.top_tags(1)["tag"].tolist() == letters.str.upper().tolist()


def test_estimates_are_those_of_the_best_chain_and_empty_documents_keep_their_rows(fitted, planted):
    best = fitted.states[fitted.traces["log_joint"][:, -1].argmax()]
    expected = collapsed.estimates(planted, 3, fitted.priors, best.word_topics, best.tag_topics)
    for estimate, right in zip((fitted.theta, fitted.phi, fitted.psi), expected, strict=True):
        np.testing.assert_allclose(estimate, right, rtol=1e-13)
    np.testing.assert_allclose(fitted.theta[::20], np.full((6, 3), 1 / 3))


def test_seeds_repeat_and_seed_zero_is_a_seed(planted):
    first, again, other = (JointTopicModel(5).fit(planted, 20, chains=2, seed=seed) for seed in (0, 0, 1))
    assert_same(first, again)
    assert len({trace.tobytes() for fit in (first, other) for trace in fit.traces["log_joint"]}) == 4


@pytest.mark.parametrize("kernel", KERNELS)
def test_draws_do_not_depend_on_how_the_work_is_scheduled(planted, kernel):
    model = JointTopicModel(20, "vector", "vector")
    options = {"sweeps": 30, "burn_in": 21, "thin": 2, "chains": 2, "blocks": 3, "keep_assignments": True}
    expected = model.fit(planted, kernel=kernel, **options)
    with PicklingExecutor() as executor:
        for schedule in ({"threads": 2}, {"threads": 5}, {"executor": executor}):
            assert_same(model.fit(planted, kernel=kernel, **options, **schedule), expected)


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("blocks", [1, 2])
def test_a_fit_continues_bit_for_bit_from_any_checkpoint(planted, kernel, blocks):
    model, saved = JointTopicModel(70, "vector"), []
    options = {
        "burn_in": 20,
        "thin": 3,
        "chains": 2,
        "kernel": kernel,
        "blocks": blocks,
        "keep_assignments": True,
    }
    unbroken = model.fit(planted, 30, **options)
    model.fit(planted, 27, checkpoint=saved.append, checkpoint_seconds=0, **options)
    assert [fit.sweeps_done for fit in saved] == list(range(1, 28))
    for sweeps in (7, 10, 20, 24, 27):
        assert_same(TopicFit.from_arrays(planted, saved[sweeps - 1].to_arrays()).resume(30), unbroken)


def test_ctrl_c_keeps_the_work_so_far(planted):
    def press_ctrl_c(fit):
        if fit.sweeps_done == 13:
            signal.raise_signal(signal.SIGINT)

    model, handler = JointTopicModel(3), signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.warns(RuntimeWarning, match="Interrupted after 13 of 40"):
        fit = model.fit(planted, 40, chains=2, checkpoint=press_ctrl_c, checkpoint_seconds=0)
    signal.signal(signal.SIGINT, handler)
    assert not fit.finished
    assert_same(fit.resume(), model.fit(planted, 40, chains=2))


def test_the_progress_bar_shows_on_a_terminal_only_when_asked(planted, capsys, monkeypatch):
    monkeypatch.setenv("TTY_COMPATIBLE", "1")
    monkeypatch.setenv("TERM", "xterm")
    JointTopicModel(3).fit(planted, 4)
    assert capsys.readouterr() == ("", "")
    JointTopicModel(3).fit(planted, 4, progress=True)
    assert "4/4" in capsys.readouterr().err


def test_given_priors_stay_fixed_and_learned_ones_freeze_after_burn_in(planted):
    saved = []
    JointTopicModel(3, alpha=[0.1, 0.2, 0.3]).fit(planted, 40, checkpoint=saved.append, checkpoint_seconds=0)
    assert all(fit.priors.alpha.tolist() == [0.1, 0.2, 0.3] for fit in saved)
    assert len({fit.priors.beta for fit in saved[:19]}) == 2
    assert len({fit.priors.beta for fit in saved[19:]}) == 1


def test_chains_agree_on_which_topic_a_learned_alpha_belongs_to():
    rng = np.random.default_rng(0)
    topics = [rng.choice(2, 30, p=rng.dirichlet([1.0, 0.1])) for _ in range(200)]
    corpus = Corpus.from_tokens([10 * z + rng.integers(10, size=30) for z in topics])
    alpha = JointTopicModel(2, "vector", 0.01).fit(corpus, 400, chains=8).priors.alpha
    assert alpha.max() > 5 * alpha.min()


@pytest.mark.parametrize("kernel", KERNELS)
def test_traces_belong_to_the_kept_assignments(planted, kernel):
    model = JointTopicModel(4, 0.1, 0.1, 0.1)
    fit = model.fit(planted, 11, burn_in=2, thin=4, blocks=2, kernel=kernel, keep_assignments=True)
    posterior = fit.to_datatree().posterior
    assert posterior["word_topics"].shape == (1, 2, len(planted.words))
    tenth = model.fit(planted, 10, blocks=2, kernel=kernel).state
    np.testing.assert_array_equal(posterior["word_topics"][0, 1], tenth.word_topics)
    np.testing.assert_array_equal(posterior["tag_topics"][0, 1], tenth.tag_topics)
    shares = tenth.doc_topic.sum(axis=0) / tenth.doc_topic.sum()
    expected = {
        "log_joint": collapsed.log_joint(planted, 4, fit.priors, tenth.word_topics, tenth.tag_topics),
        "word_log_likelihood": collapsed.log_evidence(tenth.topic_word, 0.1),
        "tag_log_likelihood": collapsed.log_evidence(tenth.topic_tag, 0.1),
        "topic_entropy": -shares @ np.log(shares),
    }
    assert {name: posterior[name][0, 1].item() for name in expected} == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("prior", [1e-10, 1e-6, 1e6, None, "vector"])
@pytest.mark.parametrize(
    ("n_topics", "words", "tags"),
    [(1, [[0, 1], [1]], [[0], []]), (5, [[0, 1, 1]], None), (3, None, [[0], [1, 0]]), (2, [[], []], None)],
)
def test_corner_cases_are_finite_and_right(kernel, prior, n_topics, words, tags):
    corpus = Corpus.from_tokens(words, tags)
    for blocks in (1, 4):
        fit = JointTopicModel(n_topics, prior, prior, prior).fit(corpus, 40, kernel=kernel, blocks=blocks)
        right = collapsed.log_joint(corpus, n_topics, fit.priors, fit.state.word_topics, fit.state.tag_topics)
        assert fit.traces["log_joint"][0, -1] == pytest.approx(right, abs=1e-6)
        for theta in (fit.theta, fit.infer(corpus, 4).theta):
            np.testing.assert_allclose(theta.sum(axis=1), 1)


@pytest.mark.thorough
@pytest.mark.parametrize("kernel", KERNELS)
def test_counts_stay_exact_past_the_range_of_float32(kernel):
    size = 2**24 + 1001
    corpus = Corpus.from_matrices([[size, 1]])
    fit = JointTopicModel(1, 1, 1, 1).fit(corpus, 1, kernel=kernel)
    assert fit.traces["log_joint"][0, 0] == pytest.approx(-np.log((size + 1.0) * (size + 2.0)), abs=1e-6)


@pytest.mark.parametrize(
    ("model", "options", "cause"),
    [
        ({"n_topics": 0}, {}, "n_topics"),
        ({"n_topics": 2.0}, {}, "n_topics"),
        ({"alpha": 1e-11}, {}, "alpha must lie between"),
        ({"alpha": "auto"}, {}, "None or 'vector'"),
        ({"beta": [1, 2]}, {}, "one for each word type"),
        ({}, {"sweeps": 0}, "sweeps"),
        ({}, {"sweeps": 5, "burn_in": 6}, "includes burn_in"),
        ({}, {"threads": 0}, "threads"),
        ({}, {"blocks": 257}, "blocks"),
        ({}, {"seed": -1}, "seed"),
        ({}, {"kernel": "alias"}, "kernel"),
        ({}, {"checkpoint": "model.nc"}, "checkpoint must be a function"),
        ({}, {"sweeps": 10**9}, "raise thin"),
        ({}, {"sweeps": 10**7, "keep_assignments": True}, "raise thin"),
        ({}, {"corpus": [["a"]]}, "Expected a Corpus"),
        ({}, {"corpus": Corpus.from_tokens([])}, "no documents"),
        ({"n_topics": 30_000}, {"corpus": Corpus.from_ids([[]], n_word_types=10**5)}, "word types is past"),
    ],
)
def test_bad_arguments_name_their_cause(planted, model, options, cause):
    with pytest.raises(InputError, match=cause):
        JointTopicModel(**{"n_topics": 2, **model}).fit(**{"corpus": planted, **options})


def test_bad_requests_to_a_fit_or_state_name_their_cause(fitted, planted):
    for call, cause in (
        (lambda: fitted.resume(10), "includes burn_in"),
        (lambda: fitted.resume(150), "at least 200"),
        (lambda: fitted.word_topic_draws, "keep_assignments"),
        (lambda: fitted.state.next_word([120]), "less than 120"),
        (lambda: replace(fitted.state, n_topics=2), "less than 2"),
        (lambda: State(planted, 3, Priors(1, 1, 1), [0]), "1 topics for"),
    ):
        with pytest.raises(InputError, match=cause):
            call()


def test_damaged_arrays_are_refused(fitted, planted):
    values = fitted.to_arrays()
    for name in values:
        with pytest.raises(InputError, match=f"lacks {name}"):
            TopicFit.from_arrays(planted, {key: value for key, value in values.items() if key != name})
    for name, value in (
        ("word_topics", values["word_topics"] + 3),
        ("tag_topics", values["tag_topics"][:, 1:]),
        ("traces", values["traces"] * np.nan),
        ("sweeps_done", 201),
        ("kernel", "auto"),
        ("beta", [1.0]),
    ):
        with pytest.raises(InputError, match=name):
            TopicFit.from_arrays(planted, {**values, name: value})
