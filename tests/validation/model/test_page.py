"""The protocol's page on any PyMC model says what the code does."""

import json
import re
from pathlib import Path

import numpy as np
import pytest

from kensan.validation import Declined
from kensan.validation.model.density.factors import gradient, total
from kensan.validation.model.density.statement import Statement
from kensan.validation.model.tasks import tasks
from kensan.validation.protocol.replies import verify_reply

PAGE = (Path(__file__).parents[3] / "docs" / "protocol.md").read_text(encoding="utf-8")


def test_the_replies_shown_are_well_formed_and_the_formulas_right():
    section, names = PAGE.partition("## Any PyMC model")[2].partition("\n## ")[0], {}
    exec(re.search(r"```python\n(.*?)```", section, re.DOTALL)[1], names)
    statement = Statement(names["model"])
    messages = [json.loads(line) for line in section.splitlines() if line.startswith("{")]
    assert [request["task"] for request in messages[::2]] == list(tasks(statement.variables))
    for request, reply in zip(messages[::2], messages[1::2], strict=True):
        assert not isinstance(verify_reply(tasks(statement.variables), request, reply), Declined)
    assert [request["data"]] == statement.data(statement.own)
    state = statement.own | {name: np.array([x]) for name, x in request["state"].items()}
    assert total(statement.factors, state)[0] + 1.5 * np.log(2 * np.pi) == pytest.approx(reply["value"])
    for name, slope in reply["gradient"].items():
        assert gradient(statement.factors, state, name)[0] == pytest.approx(slope)
