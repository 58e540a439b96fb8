"""Files that users have saved must go on working. Never write these again: a new format gets new ones."""

from pathlib import Path

import numpy as np
import pytest

from kensan import load, predict_file, read_corpus, save

SAVED = Path(__file__).with_name("version1")


@pytest.mark.parametrize(("name", "sweeps_done"), [("topics.nc", 40), ("topics-checkpoint.nc", 30)])
def test_topic_models(name, sweeps_done, tmp_path):
    fit = load(SAVED / name)
    assert fit.corpus.words.vocabulary == ("cocoa", "harvest", "farms", "crude", "oil", "pipeline")
    assert sorted(fit.state.topic_word.tolist()) == [[0, 0, 0, 4, 8, 4], [8, 4, 4, 0, 0, 0]]
    assert fit.sweeps_done == sweeps_done
    assert fit.traces["log_joint"][:, -1] == pytest.approx([state.log_joint() for state in fit.states])
    assert fit.resume(50).word_topic_draws.shape == (2, 30, 32)

    (tmp_path / "new.csv").write_text("body\nThe crude OIL\n")
    answer = predict_file(SAVED / name, tmp_path / "new.csv").iloc[0]
    assert (answer["tag_1"], answer["known_words"], answer["unseen_words"]) == ("energy", 2, 0)


def test_words_are_split_by_the_rules_of_the_fit_even_once_it_is_saved_again(tmp_path):
    """Under version 1 the apostrophe ends a word and a URL is words: here oil, ll, https, crude and org."""
    (tmp_path / "new.csv").write_text("body\nOil'll https://crude.org\n")
    save(load(SAVED / "topics.nc"), tmp_path / "again.nc")
    for path in SAVED / "topics.nc", tmp_path / "again.nc":
        assert predict_file(path, tmp_path / "new.csv")["known_words"].tolist() == [2]
        assert len(load(path).infer(read_corpus(tmp_path / "new.csv", text="body")).corpus.words) == 2


@pytest.mark.parametrize("name", ["gp.nc", "gp-inducing.nc"])
def test_gaussian_processes(name, tmp_path):
    """Both hold the manual's worked example; the inducing points are its data, so both are exact."""
    assert load(SAVED / name).log_marginal_likelihood == pytest.approx(-12.5806098733)
    (tmp_path / "new.csv").write_text("position\n0.4723618090\n5.5025125628\n")
    answers = predict_file(SAVED / name, tmp_path / "new.csv")[["mean", "sd_latent"]]
    np.testing.assert_allclose(
        answers, [[0.9547143680, 0.1011889090], [0.4506520573, 0.9852799847]], rtol=1e-8
    )
