"""Files that users have saved must go on working. Never write these again: a new format gets new ones."""

from pathlib import Path

import numpy as np
import pytest

from kensan import load, predict_file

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


@pytest.mark.parametrize("name", ["gp.nc", "gp-inducing.nc"])
def test_gaussian_processes(name, tmp_path):
    """Both hold the manual's worked example; the inducing points are its data, so both are exact."""
    assert load(SAVED / name).log_marginal_likelihood == pytest.approx(-12.5806098733)
    (tmp_path / "new.csv").write_text("position\n0.4723618090\n5.5025125628\n")
    answers = predict_file(SAVED / name, tmp_path / "new.csv")[["mean", "sd_latent"]]
    np.testing.assert_allclose(
        answers, [[0.9547143680, 0.1011889090], [0.4506520573, 0.9852799847]], rtol=1e-8
    )
