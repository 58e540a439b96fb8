"""A saved model reads new files as it read its own, in Python as on the command line."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import kensan
from kensan import InputError, predict_file, read_corpus, read_table
from kensan.cli.app import app
from kensan.fast import GaussianProcess, JointTopicModel

DOSES = "dose;day;response\n0,5;13.03.2024;1,2\n1,0;14.03.2024;2,3\n1,5;16.03.2024;3,1\n2,0;15.03.2024;3,6\n"
NEWS = "text,tags\n" + "cocoa harvest farm,food\noil barrel crude,energy\n" * 5


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def file(text, name="new.csv", encoding="utf-8"):
    Path(name).write_text(text, encoding)
    return name


def run(*arguments, status=0):
    result = CliRunner().invoke(app, list(map(str, arguments)))
    assert result.exit_code == status and "Traceback" not in result.output, result.output
    return result


def save_doses(how):
    table, gp = read_table(file(DOSES), "response"), GaussianProcess(kensan.kernels.RBF(1, [1, 1e5]), 0.1)
    if how == "command":
        run("fit", "gp", "new.csv", "--target", "response", "--restarts", 0, "--save", "m.nc")
    elif how == "frame":
        kensan.save(gp.condition(table.frame, table.y), "m.nc")
    else:
        kensan.save(gp.condition(table.x, table.y), "m.nc", layout=table.layout)
    kensan.save(kensan.load("m.nc"), "m.nc")


@pytest.mark.parametrize("how", ["command", "frame", "layout"])
def test_a_gp_remembers_its_table(how):
    save_doses(how)
    answers = predict_file("m.nc", file("ID;dose;day\n007;1,250;01.04.2024\n;2,750;02.04.2024\n"))
    assert answers["dose"].tolist() == [1.25, 2.75] and answers["id"].tolist() == ["007", ""]
    assert answers["day"][0] == pd.Timestamp("2024-04-01")
    assert predict_file("m.nc", file("dose,day\n1.25,2024-04-01\n"))["mean"][0] == answers["mean"][0]
    for new, message in [
        ("dose,day\n1.250,2024-04-01\n", "line 2.*--decimal"),
        ("dose;day\n1;04.21.2024\n", "line 2.*order dmy"),
        ("dose;day\n1;45383\n", "line 2.*not a date"),
        ("dose;day\n2024-04-01;2024-04-01\n", "line 2.*not a number"),
        ("amount;day\n1;2024-04-01\n", "no column 'dose'"),
    ]:
        with pytest.raises(InputError, match=message):
            predict_file("m.nc", file(new))


def test_a_loaded_gp_knows_its_dates():
    save_doses("frame")
    with pytest.raises(InputError, match="was given dates"):
        kensan.load("m.nc").predict_mean(pd.DataFrame({"dose": [1.0], "day": [2024.25]}))


@pytest.mark.parametrize("days", [["2024-03-24", "9999-12-31"], ["0001-01-01", "2024-03-24"], ["9999-12-31"]])
def test_extreme_dates_reach_the_page_and_rows_keep_their_ids(days):
    file("id,day,y\na,2024-03-01,1\nb,2024-03-04,3\nc,2024-03-09,2\n" + f"d,{days[0]},4\n", "old.csv")
    run("fit", "gp", "old.csv", "--target", "y", "--restarts", 0, "--save", "m.nc", "--csv", "fit.csv")
    assert pd.read_csv("fit.csv")["id"].tolist() == list("abcd")
    file("id,day\n" + "".join(f"A-{number},{day}\n" for number, day in enumerate(days)))
    shown = run("predict", "m.nc", "new.csv", "--html", "new.html").stdout
    assert pd.read_csv(io.StringIO(shown))["id"][0] == "A-0" and "<img" in Path("new.html").read_text()


def test_a_renamed_or_missing_column_is_never_ignored():
    kensan.save(JointTopicModel(2).fit(read_corpus(file(NEWS)), 20), "m.nc")
    assert "no column 'text'" in run("predict", "m.nc", file("body,tags\noil,food\n"), status=2).stderr
    file("text,labels\noil,food\n")
    assert "no column 'tags'" in run("predict", "m.nc", "new.csv", "--use-tags", status=2).stderr
    assert predict_file("m.nc", "new.csv", tags="labels")["known_tags"].tolist() == [1]
    assert predict_file("m.nc", file("id,tags\na,food\n"))["known_tags"].tolist() == [1]
    assert predict_file("m.nc", file("Oil, crude\ncocoa\n", "new.txt"))["known_words"].tolist() == [2, 1]


def test_new_documents_are_scored_in_the_fits_vocabulary_and_by_its_rules():
    words = np.array(["the", *(f"w{number}x" for number in range(300))])
    texts = [" ".join(row) for row in np.random.default_rng(0).choice(words, (1400, 3))]
    train = read_corpus(file("\n".join(texts[:1000]), "train.txt"), stop_words=[])
    fit, test = JointTopicModel(2).fit(train, 4), read_corpus(file("\n".join(texts[1000:]), "test.txt"))
    by_hand = train.encode([text.split() for text in texts[1000:]])
    assert len(train.words.align(test.words)) < len(by_hand.words)
    kensan.save(fit, "m.nc")
    for model in fit, kensan.load("m.nc"):
        assert (
            model.held_out(test, sweeps=4).words.perplexity
            == fit.held_out(by_hand, sweeps=4).words.perplexity
        )
    assert train.align(test.select([5, 0])).words.to_lists() == by_hand.select([5, 0]).words.to_lists()
    assert len(train.align(read_corpus("test.txt", stop_words=[])).words) == len(by_hand.words)


def test_every_command_takes_an_encoding(monkeypatch):
    news, stop = file(NEWS.replace("food", "穀物"), encoding="utf-16"), file("oil\n", "stop", "utf-16")
    fit = "fit", "topics", news, "--topics", 2, "--sweeps", 20, "--stop-words", stop, "--save", "m.nc"
    assert "oil" not in run(*fit, "--encoding", "utf-16").stdout
    assert "穀物" in run("predict", "m.nc", news, "--encoding", "utf-16").stdout
    table = file("x,y\n1,穀物\n", "table.csv", "utf-16")
    for command in ("fit", "gp", table), ("validate", "--table", table):
        assert (
            "'穀物' is not a number"
            in run(*command, "--target", "y", "--encoding", "utf-16", status=2).stderr
        )
    command = "validate", "--corpus", news, "--text", "body", "--encoding", "utf-16"
    assert "It has: 'text', 'tags'" in run(*command, status=2).stderr


def test_a_fit_outlives_running_out_of_memory(monkeypatch):
    def no_memory(*_, **__):
        raise MemoryError

    arguments = "fit", "topics", file(NEWS), "--topics", 2, "--sweeps", 20, "--save", "m.nc"
    with monkeypatch.context() as patch:
        patch.setattr("kensan.fast.jtm.state.State.phi", property(no_memory))
        run(*arguments, status=2)  # the summary needs phi
    assert kensan.load("m.nc").finished
    Path("m.nc").unlink()
    with monkeypatch.context() as patch:
        patch.setattr(kensan, "save", no_memory)
        run(*arguments, status=2)
    assert kensan.load("m.nc.checkpoint").finished


def test_no_output_overwrites_a_document_in_a_folder():
    Path("texts").mkdir()
    file("Wheat rose", "texts/a.txt")
    assert (
        "overwrite" in run("fit", "topics", "texts", "--topics", 1, "--csv", "texts/a.txt", status=2).stderr
    )
