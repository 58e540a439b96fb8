import itertools

import numpy as np
import pytest
from scipy import special, stats

from kensan import Corpus, InputError
from kensan.fast import State, compare_n_topics
from kensan.fast.jtm.new_documents import sampler
from kensan.fast.jtm.new_documents.inference import infer
from kensan.inputs.priors import Priors


@pytest.mark.parametrize(("words", "tags"), [([0, 0, 2, 3], [1]), ([3, 1], []), ([], [0, 1, 1])])
def test_theta_is_the_exact_posterior_mean(words, tags):
    corpus = Corpus.from_ids([[0, 0, 1], [2, 1, 0, 2]], [[0], [1, 1]], n_word_types=4, n_tag_types=2)
    alpha = np.array([0.3, 0.9, 0.5])
    state = State(corpus, 3, Priors(alpha, [0.2, 0.7, 0.4, 0.3], 0.3), [0, 0, 1, 1, 1, 0, 1], [0, 1, 2])
    likelihoods = np.hstack([state.phi[:, words], state.psi[:, tags]])
    topics = np.array(list(itertools.product(range(3), repeat=likelihoods.shape[1])))
    counts = (topics[:, :, None] == np.arange(3)).sum(axis=1) + alpha
    weights = np.take_along_axis(likelihoods, topics, 0).prod(axis=1) * special.gamma(counts).prod(axis=1)
    exact = np.average(counts / counts[0].sum(), axis=0, weights=weights)

    new = Corpus.from_ids([words], [tags], n_word_types=4, n_tag_types=2)
    runs = [infer(state, new, 4000, seed).theta[0] for seed in range(30)]
    assert stats.ttest_1samp(runs, exact).pvalue.min() > 1e-5


def test_a_document_gets_the_same_result_in_any_batch(fitted, planted, monkeypatch):
    together = fitted.infer(planted).theta
    for document in (1, 20, 77):
        np.testing.assert_array_equal(fitted.infer(planted.select([document])).theta[0], together[document])
    monkeypatch.setattr(sampler, "MAX_KEPT_ENTRIES", 3)
    np.testing.assert_array_equal(fitted.infer(planted).theta, together)
    assert (fitted.infer(planted, seed=1).theta != together).any()


def test_inference_skips_unseen_words_and_leaves_the_fit_unchanged(fitted):
    before = fitted.to_arrays()
    result = fitted.infer(Corpus.from_tokens([["a1", "unheard", "a2"], ["unheard"], [], ["a2", "a1"]]))
    assert result.corpus.words.unseen == 2
    np.testing.assert_allclose(result.theta[1:3], 1 / 3)
    np.testing.assert_array_equal(result.theta[0], result.theta[3])
    np.testing.assert_equal(fitted.to_arrays(), before)


def test_tags_are_predicted_from_the_words_alone(fitted):
    new = Corpus.from_tokens([["b1", "b2", "b3"], ["c1", "c2"]], [["A"] * 9, []])
    ranking = fitted.predict_tags(new, n=10)
    assert ranking[ranking["rank"] == 1]["tag"].tolist() == ["B", "C"]
    for _, rows in ranking.groupby("document"):
        assert rows["probability"].is_monotonic_decreasing
        assert rows["probability"].sum() == pytest.approx(1)
    assert fitted.infer(new).top_tags(1)["tag"].tolist() == ["A", "C"]


def test_completion_scores_the_held_tokens_by_the_given_ones(fitted):
    given = Corpus.from_tokens([["a1", "a2"], [], ["b1"]])
    held = fitted.corpus.encode([["a3", "b1", "unheard"], ["c0"], []], [["A"], [], []])
    scores, inferred = fitted.held_out(held, given), fitted.infer(given)
    logs = np.log(inferred.next_word()[held.words.documents, held.words.ids])
    np.testing.assert_allclose(scores.words.by_document, [logs[0] + logs[1], logs[2], 0])
    assert (scores.words.n_tokens, scores.words.unseen) == (3, 1)
    assert scores.words.perplexity == pytest.approx(np.exp(-logs.mean()))
    assert scores.words.standard_error == pytest.approx(abs(logs[2] - logs.mean()) * 2 / 3)
    assert scores.tags.log_likelihood == pytest.approx(np.log(inferred.next_tag()[0, held.tags.ids[0]]))
    with pytest.raises(InputError, match="3 documents to score, but 1"):
        fitted.held_out(held, given.select([0]))


def test_held_out_tokens_do_not_leak_into_theta(fitted):
    # A word alone in its document can only be predicted from the prior.
    score = fitted.held_out(Corpus.from_tokens([["a1"]] * 50)).words
    word = fitted.corpus.words.vocabulary.index("a1")
    assert 0 < score.n_tokens < 50
    assert score.per_token == pytest.approx(np.log(fitted.phi[:, word].mean()))


def test_comparing_numbers_of_topics_prefers_the_planted_one(planted):
    table = compare_n_topics(planted, [1, 3], alpha=0.1, sweeps=100, chains=2)
    assert table["word_log_likelihood"].idxmax() == table["tag_perplexity"].idxmin() == 3
