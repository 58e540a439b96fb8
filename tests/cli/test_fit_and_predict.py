import base64
import csv
import io
import json
import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import kensan
from kensan.cli import checkpoints
from kensan.cli.app import app
from kensan.fast import GaussianProcess, JointTopicModel

ODD = ["<script>", "=1+1", "[red]", "$x$", ":smile:", "\x1b[2J"]
TOPICS = "fit", "topics", "news.csv", "--topics", "2"
GP = "fit", "gp", "sales.csv", "--target", "sold"


@pytest.fixture(autouse=True)
def samples(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "200")
    rows = ["cocoa harvest farm cocoa crop,food", "oil barrel crude oil pipeline,energy"] * 10
    Path("news.csv").write_text("id,text,tags\n" + "".join(f"d{i},{row}\n" for i, row in enumerate(rows)))
    days = np.arange(30)
    sales = {
        "day": pd.date_range("2024-01-01", periods=30).strftime("%d/%m/%Y"),
        "price": days % 4,
        "sold": 1e6 + 100 * np.sin(days / 4) - 20 * (days % 4) + np.random.default_rng(0).normal(0, 1, 30),
    }
    pd.DataFrame(sales).to_csv("sales.csv", index=False)


def run(*arguments, status=0):
    result = CliRunner().invoke(app, list(map(str, arguments)))
    assert result.exit_code == status, result.output
    assert "Traceback" not in result.output
    return result


def printed(result):
    return pd.read_csv(io.StringIO(result.stdout))


def plotted_text(page):
    images = re.findall(r"data:image/svg\+xml;base64,([^\"]+)", page)
    return {text for image in images for text in ElementTree.fromstring(base64.b64decode(image)).itertext()}


def test_topics_from_file_to_prediction():
    shown = run(*TOPICS, "--chains", 2, "--save", "m.nc", "--csv", "shares.csv", "--json", "fit.json")
    in_python = JointTopicModel(2).fit(kensan.read_corpus("news.csv"), chains=2)
    np.testing.assert_allclose(pd.read_csv("shares.csv", index_col="id"), in_python.theta)
    topics = json.loads(Path("fit.json").read_text())["topics"]
    assert sorted((t["top_words"][0], t["top_tags"][0]) for t in topics) == [
        ("cocoa", "food"),
        ("oil", "energy"),
    ]
    assert "oil, " in shown.stdout and not Path("m.nc.checkpoint").exists()

    Path("new.tsv").write_text("TEXT\tid\nThe OIL, crude and zinc\ta\n\tb\nCocoa!\tc\n")
    answers = printed(run("predict", "m.nc", "new.tsv")).set_index("id")
    assert answers.loc[["a", "c"], "tag_1"].tolist() == ["energy", "food"]
    assert answers[["known_words", "unseen_words"]].to_numpy().tolist() == [[2, 1], [0, 0], [1, 0]]
    assert answers.loc["b", "topic_0"] == 0.5


def test_the_tags_in_a_file_do_not_leak_into_their_own_prediction():
    run(*TOPICS, "--save", "m.nc")
    Path("tagged.csv").write_text("text,tags\nzinc,food\nzinc,energy\n")
    assert printed(run("predict", "m.nc", "tagged.csv"))["tag_1"].nunique() == 1
    assert printed(run("predict", "m.nc", "tagged.csv", "--use-tags"))["tag_1"].tolist() == ["food", "energy"]


def test_gp_from_file_to_prediction():
    shown = run(*GP, "--save", "m.nc", "--json", "fit.json", "--csv", "fitted.csv", "--html", "fit.html")
    table = kensan.read_table("sales.csv", "sold")
    in_python = GaussianProcess(kensan.kernels.RBF(lengthscale=[1, 1]), mean="constant").fit(table.x, table.y)
    summary = json.loads(Path("fit.json").read_text())
    assert summary["log_marginal_likelihood"] == pytest.approx(in_python.log_marginal_likelihood)
    in_days = in_python.model.kernel.lengthscale[0] / 86400
    assert summary["parameters"][1] == {
        "parameter": "lengthscale",
        "input": "day",
        "value": pytest.approx(in_days),
        "unit": "days",
    }
    assert "days" in shown.stdout and pd.read_csv("fitted.csv")["observed"].tolist() == table.y.tolist()

    Path("new.csv").write_text("Price;Day\n1,5;02/01/2024\n;03/01/2024\n")
    answers = printed(run("predict", "m.nc", "new.csv"))
    x_new = [[pd.Timestamp("2024-01-02").timestamp(), 1.5]]
    latent, observed = in_python.predict_latent(x_new), in_python.predict_observed(x_new)
    expected = np.ravel([latent.mean, latent.sd, observed.sd, *observed.interval(0.95)])
    np.testing.assert_allclose(answers.iloc[0, 2:].astype(float), expected, rtol=1e-9)
    assert answers["day"].tolist() == ["2024-01-02", "2024-01-03"] and np.isnan(answers["mean"][1])

    assert run("predict", "m.nc", "new.csv", "--json", "new.json", "--html", "new.html").stdout == ""
    rows = json.loads(Path("new.json").read_text())["predictions"]
    assert [row["mean"] for row in rows] == [pytest.approx(expected[0], rel=1e-12), None]


def test_any_kernel_with_inducing_points():
    kernel = kensan.kernels.Matern52(columns=["day"]) + kensan.kernels.Linear(columns=["price"])
    Path("kernel.json").write_text(json.dumps(kernel.to_json()))
    run(*GP, "--kernel", "kernel.json", "--mean", "linear", "--inducing", 20, "--save", "m.nc")
    errors = printed(run("predict", "m.nc", "sales.csv"))["mean"] - pd.read_csv("sales.csv")["sold"]
    assert errors.abs().max() < 5  # five times the noise, in a signal of 100


def test_models_saved_from_python_predict_files():
    corpus = kensan.Corpus.from_tokens([[1, 2], [3]], [[7], [8]])
    kensan.save(JointTopicModel(2).fit(corpus, 10), "topics.nc")
    Path("new.jsonl").write_text('{"text": [1, 3, 9]}')
    assert printed(run("predict", "topics.nc", "new.jsonl"))["known_words"].tolist() == [2]

    posterior = GaussianProcess(kensan.kernels.RBF()).condition([0, 1], [1, 2])
    kensan.save(posterior, "gp.nc")
    assert "no column 'x'" in run("predict", "gp.nc", "sales.csv", status=2).stderr
    answers = printed(run("predict", "gp.nc", "sales.csv", "--input", "price"))
    np.testing.assert_allclose(answers["mean"][:2], posterior.predict_latent([0, 1]).mean)


def test_odd_words_and_tags_stay_text():
    Path("odd.jsonl").write_text("\n".join(json.dumps({"id": t, "text": [t], "tags": [t]}) for t in ODD))
    shown = run("fit", "topics", "odd.jsonl", "--topics", 1, "--save", "m.nc", "--html", "fit.html").stdout
    assert all(text in shown for text in ODD[:-1]) and "\x1b" not in shown
    page = Path("fit.html").read_text()
    assert "<script>" not in page and "&lt;script&gt;" in page and plotted_text(page) >= set(ODD[:-1])

    rows = list(csv.reader(io.StringIO(run("predict", "m.nc", "odd.jsonl", "--html", "new.html").stdout)))
    assert [row[0] for row in rows[1:]] == ["<script>", "'=1+1", "[red]", "$x$", ":smile:", r"\x1b[2J"]
    assert not any(cell.startswith("=") for row in rows for cell in row)
    assert "<script>" not in Path("new.html").read_text()


def test_odd_column_names_stay_text():
    names = ["=1+1", "[red]$x$", "<script>$y$"]
    pd.read_csv("sales.csv").set_axis(names, axis="columns").to_csv("odd.csv", index=False)
    shown = run("fit", "gp", "odd.csv", "--target", names[2], "--html", "fit.html", "--csv", "fit.csv").stdout
    page = Path("fit.html").read_text()
    assert (
        all(name in shown for name in names) and "<script>" not in page and plotted_text(page) >= set(names)
    )
    assert Path("fit.csv").read_text().startswith("'=1+1,")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((*TOPICS, "--csv", "./news.csv"), "would overwrite news.csv"),
        ((*TOPICS, "--save", "link"), "would overwrite link"),
        ((*TOPICS, "--save", "out", "--json", "out"), "would overwrite out"),
        ((*GP, "--html", "absent/fit.html"), "Cannot write --html"),
        ((*GP, "--save", "."), "Cannot write --save"),
        ((*GP, "--kernel", "cubic"), "--kernel must be rbf"),
        (("predict", "sales.csv", "news.csv"), "not a Kensan model"),
        (("predict", "m.nc", "news.csv", "--csv", "news.csv"), "would overwrite news.csv"),
    ],
)
def test_bad_usage_is_refused_before_any_work(arguments, message):
    os.link("news.csv", "link")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert message in run(*arguments, status=2).stderr
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_a_fit_outlives_the_loss_of_its_folder(monkeypatch, tmp_path):
    def fit_while_the_folder_goes(*arguments, fit=GaussianProcess.fit, **options):
        Path("models").rmdir()
        return fit(*arguments, **options)

    Path("models").mkdir()
    monkeypatch.setattr(GaussianProcess, "fit", fit_while_the_folder_goes)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    message = run(*GP, "--save", "models/m.nc", status=2).stderr
    assert kensan.load(re.search(r"It is in (.*) instead", message)[1]).n_observations == 30


def test_ctrl_c_keeps_the_work_for_the_same_command_alone(monkeypatch):
    def save_until_interrupted(fit, path, **_):
        if fit.sweeps_done == 3 and kensan.load(path).sweeps_done == 2:
            monkeypatch.setattr(checkpoints, "save", kensan.save)
            raise KeyboardInterrupt
        kensan.save(fit, path)

    monkeypatch.setattr(checkpoints, "save", save_until_interrupted)
    assert "after 3 of 500" in run(*TOPICS, "--save", "m.nc", "--checkpoint-seconds", 0, status=130).stdout
    for change in ("--seed", 1), ("--alpha", 1), ("--no-tags",), ("--tokenizer", "spaces", "--text", "id"):
        assert "other data or settings" in run(*TOPICS, "--save", "m.nc", *change, status=2).stderr
    assert kensan.load("m.nc.checkpoint").sweeps_done == 3 and not Path("m.nc").exists()


def test_a_killed_fit_goes_on_to_the_same_draws(caplog):
    arguments = *TOPICS, "--sweeps", "3000", "--chains", "2", "--save", "m.nc"
    main = "from kensan.cli.app import main; main()"
    with subprocess.Popen([sys.executable, "-c", main, *arguments, "--checkpoint-seconds", "0"]) as process:
        while process.poll() is None and not Path("m.nc.checkpoint").exists():
            time.sleep(0.05)
        process.kill()
    assert process.returncode == -signal.SIGKILL
    run(*arguments)
    assert "Going on from sweep" in caplog.text
    unbroken = JointTopicModel(2).fit(kensan.read_corpus("news.csv"), 3000, chains=2)
    np.testing.assert_equal(kensan.load("m.nc").to_arrays(), unbroken.to_arrays())


def test_real_files_with_default_options(real_data):
    corpus, table = real_data / "corpora/open_data_registry.jsonl.gz", real_data / "regression/mcycle.csv"
    run("fit", "topics", corpus, "--topics", 10, "--save", "topics.nc")
    assert len(printed(run("predict", "topics.nc", corpus))) == 1186
    run("fit", "gp", table, "--target", "accel", "--save", "gp.nc")
    answers, observed = printed(run("predict", "gp.nc", table)), pd.read_csv(table)["accel"]
    assert observed.between(answers["lower_95"], answers["upper_95"]).mean() > 0.9
