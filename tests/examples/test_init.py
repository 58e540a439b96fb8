"""The command ``kensan init``, and the files in examples/ that it wrote."""

import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest

from kensan.validation import Starters
from kensan.validation.registry import find_model

EXAMPLES = Path(__file__).parents[2] / "examples"


def files():
    return {str(path): path.read_text() for path in Path().rglob("*") if path.is_file()}


@pytest.mark.parametrize("name", ["jtm.py", "jtm.c", "gp.js", "gp.R"])
def test_an_example_is_what_init_writes(init, name):
    model, language = name.split(".")
    arguments = model, "--language", language, "--output", f"examples/{name}"
    Path("examples").mkdir()
    init(*arguments)
    advice = f"Change its template, delete it, and run: kensan init {' '.join(arguments)}"
    assert (EXAMPLES / name).read_text() == Path("examples", name).read_text(), advice


@pytest.mark.skipif(not shutil.which("cc"), reason="cc is not installed")
def test_the_c_example_builds_without_the_maths_library_or_a_warning(tmp_path):
    subprocess.run(["cc", "-O2", "-Wall", "-Werror", "-o", tmp_path / "jtm", EXAMPLES / "jtm.c"], check=True)


@pytest.mark.parametrize("model", ["jtm", "lda", "gp", "model"])
def test_a_starter_has_one_place_for_the_users_code_and_holds_its_command(init, model, language):
    command = init(model, "--language", language).stdout.splitlines()[-1]
    text = next(Path().glob("*_adapter.*")).read_text()
    assert (text.count("YOUR CODE GOES HERE"), text.count("END OF YOUR CODE")) == (1, 1)
    assert f"kensan check {model} " in command
    assert command in text


@pytest.mark.parametrize("language", ["python", "c"])
def test_the_printed_command_survives_an_odd_name(starter, language):
    name = 'it\'s $my {source} """' + {"python": ".py", "c": ".c"}[language]
    assert "unsupported" in starter("gp", "--output", name).ask([{"task": "none"}])[0]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["gp"], "gp_adapter.py exists"),
        (["jtm"], "jtm_adapter.py exists"),
        (["gp", "--language", "cobol"], "choose one of python, c, javascript, r, julia"),
        (["die"], "choose one of jtm, lda, gp"),
        (["gp", "--language", "c", "--output", "mine"], "ends in .c"),
        (["gp", "--output", "a\nb.py"], "ends in .py"),
        (["gp", "--output", "missing/gp.py"], "Cannot write"),
    ],
)
def test_a_refusal_names_its_cause_and_writes_nothing(init, arguments, message):
    Path("gp_adapter.py").write_text("mine")
    Path("jtm_adapter.py").symlink_to("nowhere")
    run = init(*arguments)
    assert (run.exit_code, files()) == (2, {"gp_adapter.py": "mine"})
    assert message in run.stderr


def test_another_packages_model_offers_its_own_starters(init, monkeypatch, tmp_path_factory):
    folder = tmp_path_factory.mktemp("starters")
    for suffix in "R", "js":
        (folder / f"adapter.{suffix}.jinja").write_text(
            f'{{% extends "frame.{suffix}.jinja" %}}{{% block yours %}}toss(){{% endblock %}}'
        )
    (folder / "coin.txt.jinja").write_text("heads")
    models = {
        "coin": replace(find_model("gp"), starters=Starters(folder, ("coin.txt",))),
        "bare": replace(find_model("gp"), starters=None),
    }
    monkeypatch.setattr("kensan.cli.init.find_model", models.get)
    assert "offers no starter" in init("bare").stderr
    assert "choose one of javascript, r." in init("coin").stderr

    assert "kensan check coin coin.txt -- Rscript coin_adapter.R" in init("coin", "--language", "R").stdout
    assert "toss()" in files()["coin_adapter.R"]
    assert files()["coin.txt"] == "heads"
    # A second language shares the model's file, unless the user has changed it.
    Path("coin.txt").write_text("tails")
    assert "coin.txt exists" in init("coin", "--language", "js").stderr
    assert files().keys() == {"coin_adapter.R", "coin.txt"}
    Path("coin.txt").write_text("heads")
    assert init("coin", "--language", "js").exit_code == 0
