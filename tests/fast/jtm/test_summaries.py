from dataclasses import replace

import arviz_stats
import numpy as np
import pytest
from scipy.spatial.distance import pdist

from kensan import Corpus, InputError
from kensan.fast import JointTopicModel
from kensan.fast.jtm.convergence import diagnostics, match_topics
from kensan.fast.jtm.summaries import coherence


def test_top_words_are_the_largest_entries_of_phi(fitted):
    table = fitted.top_words(4)
    assert table.columns.tolist() == ["topic", "rank", "word", "probability"]
    np.testing.assert_array_equal(table["probability"], -np.sort(-fitted.phi)[:, :4].ravel())
    columns = [fitted.corpus.words.vocabulary.index(word) for word in table["word"]]
    np.testing.assert_array_equal(fitted.phi[table["topic"], columns], table["probability"])


def test_a_fit_without_tags_has_no_tags_to_rank():
    corpus = Corpus.from_tokens([["a", 1]])
    fit = JointTopicModel(2).fit(corpus, 2)
    assert fit.top_tags().empty and fit.predict_tags(corpus).empty
    assert set(fit.top_words()["word"]) == {"a", 1}


def test_npmi_of_a_corpus_worked_by_hand():
    words = Corpus.from_ids([[0, 0, 1], [0, 1], [0], [2]], n_word_types=3).words
    phi = np.array([[0.5, 0.4, 0.1], [0.5, 0.1, 0.4]])
    np.testing.assert_allclose(coherence(phi, words, 2), [np.log(4 / 3) / np.log(2), -1])
    assert coherence(phi[:1], Corpus.from_ids([[0, 1]], n_word_types=3).words, 2) == 1


def test_pyldavis_arguments_fit_together(fitted):
    arguments = fitted.pyldavis_arguments()
    assert (
        arguments["topic_term_dists"].shape
        == (3, len(arguments["vocab"]))
        == (3, len(arguments["term_frequency"]))
    )
    assert arguments["doc_topic_dists"].shape == (len(arguments["doc_lengths"]), 3)
    assert arguments["doc_lengths"].sum() == arguments["term_frequency"].sum() == len(fitted.corpus.words)


def test_pyldavis_is_told_to_keep_the_topics_numbers(fitted):
    arguments = fitted.pyldavis_arguments()
    assert (arguments["sort_topics"], arguments["start_index"]) == (False, fitted.top_words()["topic"].min())


def test_three_topics_are_mapped_at_their_hellinger_distances(fitted):
    points = fitted.pyldavis_arguments()["mds"](fitted.phi)
    assert (points.shape, points.dtype) == ((3, 2), float)
    assert pdist(points) == pytest.approx(pdist(np.sqrt(fitted.phi / 2)))


def test_diagnostics_see_disagreement_drift_and_a_frozen_chain():
    noise = np.random.default_rng(0).normal(size=(2, 1000))
    drifting = noise[:1] + np.linspace(0, 9, 1000)
    table = diagnostics(
        {"mixed": noise, "apart": noise + np.array([[0], [5]]), "drifting": drifting, "frozen": noise * 0}
    )
    assert table["r_hat"]["mixed"] < 1.01 and table["r_hat"][["apart", "drifting"]].min() > 1.5
    assert table["ess_bulk"]["mixed"] > 1000 > 10 * table["ess_bulk"]["drifting"]
    assert table.loc["frozen", ["r_hat", "ess_bulk", "ess_tail"]].isna().all()


def test_rounding_is_not_taken_for_disagreement():
    moves = np.random.default_rng(0).random((2, 1000)) < 0.1
    assert diagnostics({"trace": moves - np.array([[3.3], [3.3 + 1e-14]])})["r_hat"].item() < 1.01


def test_a_fit_reports_r_hat_for_each_trace(fitted, planted):
    assert fitted.diagnostics()["r_hat"].dropna().index.tolist() == list(fitted.traces)
    with pytest.raises(InputError, match="need 8 draws"):
        JointTopicModel(2).fit(planted, 4).diagnostics()


@pytest.mark.filterwarnings("ignore:invalid value")
def test_arviz_gives_the_r_hat_of_the_diagnostics():
    # Each chain keeps to one labelling of one mode.
    corpus = Corpus.from_ids(
        [[0, 0, 1] * 5, [2, 3, 3] * 6, [4, 4, 5] * 4], [[0], [1], [2]], n_word_types=6, n_tag_types=3
    )
    fit = JointTopicModel(3, 0.1, 0.01, 0.01).fit(corpus, 2000, chains=4, keep_assignments=True)
    r_hats = {name: values.max().item() for name, values in arviz_stats.rhat(fit.to_datatree()).items()}
    assert r_hats == pytest.approx(fit.diagnostics()["r_hat"].to_dict(), rel=1e-12)


def test_topics_are_matched_across_labels(fitted, planted):
    state, labels = fitted.state, np.array([2, 0, 1])
    relabelled = replace(state, word_topics=labels[state.word_topics])
    table = match_topics([relabelled, state], best=1)
    assert (table["chain_0"].tolist(), table["chain_1"].tolist()) == ([2, 0, 1], [0, 1, 2])
    np.testing.assert_allclose(table["stability"], 1, atol=1e-7)
    shuffled = replace(state, word_topics=np.random.default_rng(0).permutation(state.word_topics))
    assert match_topics([state, shuffled], 0)["stability"].max() < 0.5 < fitted.stability()["stability"].min()
    with pytest.raises(InputError, match="chains=2"):
        JointTopicModel(2).fit(planted, 2).stability()
