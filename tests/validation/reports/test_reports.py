import base64
import json
import re
from dataclasses import replace
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import pytest

from kensan.validation import Report
from kensan.validation.core.results import Margins, Ranks, Result, Verdict
from kensan.validation.protocol.messages import ProgramError
from kensan.validation.reports import terminal
from kensan.validation.reports.html import to_html
from kensan.validation.reports.machine import to_json, to_junit
from kensan.validation.reports.plots import plot_evidence

HOSTILE = "<script>alert(1)</script> [red] $x^$ \x1b[2J \x00 \ud800 検算"
SHOWN = r"<script>alert(1)</script> [red] $x^$ \x1b[2J \x00 \ud800 検算"
REQUEST = {"protocol": 1, "task": "jtm.sample", "words": [[0, 1, 2] * 20]}


def comparison(*labels):
    ones = np.ones(len(labels))
    return Margins(labels, ones, ones + np.arange(len(labels)), ones / 2)


FAILED = Result(
    Verdict.FAIL,
    "The draws do not follow the posterior. " * 3,
    quantity="P(words 2 and 3 share a topic)",
    expected=np.float64(0.594),
    observed=np.float32(0.5),
    effect_size=0.36,
    p_value=1e-12,
    level=1e-4,
    request=REQUEST,
    mistakes=("the denominator used K*beta", "beta were 5% off"),
    evidence=comparison("a", "b"),
    name="words",
    essential=True,
)
PASSED = Result(Verdict.PASS, "Agrees.", effect_size=0.004, detectable="0.03 sd", name="tags", essential=True)
IN_DOUBT = Result(Verdict.INCONCLUSIVE, "The chain mixes slowly.", effect_size=np.inf, name="slow")
DECLINED = Result(Verdict.DECLINED, "No vector priors.", name="vector", essential=True)


def report_of(*results, title="kensan check jtm: ./sampler"):
    return Report(title, results, seed=4, false_alarm_rate=0.001, thorough=False, seconds=1.25)


class Page(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(source)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data


def test_a_failure_teaches_within_80_columns():
    text = str(report_of(FAILED, PASSED, IN_DOUBT, DECLINED))
    for pattern in (
        r"quantity +P\(words 2 and 3 share a topic\)\n +expected +0.594\n +observed +0.5\n +effect +0.36 sd",
        r"mistake +behaves as if the denominator used K\*beta\n +or +behaves as if beta",
        r"pass +tags +0.004 sd +0.03 sd",
        r"INCONCLUSIVE slow\n +The chain mixes slowly",
        r"Declined: No vector priors.\n +vector",
        r"FAIL: 1 passed, 1 failed, 1 inconclusive, 1 declined in 1.2 s.$",
    ):
        assert re.search(pattern, text), pattern
    (long_line,) = (line for line in text.splitlines() if len(line) > 80)
    assert json.loads(long_line) == REQUEST


def test_one_mistake_is_told_once_and_an_unknown_one_is_admitted():
    text = str(report_of(FAILED, replace(FAILED, name="more"), replace(FAILED, name="odd", mistakes=())))
    assert text.count("K*beta") == 1
    assert re.search("also fails +more", text)
    assert "no known mistake explains this" in text


def test_close_numbers_are_told_apart():
    text = str(report_of(replace(FAILED, expected=1e6, observed=1e6 + 1e-3)))
    assert re.search(r"expected +1000000\n +observed +1000000.001\n", text)


def test_declining_everything_is_no_pass_in_any_format():
    report = report_of(DECLINED, replace(PASSED, essential=False))
    assert not report
    assert "tags: Agrees.\n\nPASS" in str(report_of(DECLINED, PASSED))
    assert "No sampling or prediction check passed" in " ".join(str(report).split())
    assert json.loads(to_json(report))["exit_status"] == 3
    assert ElementTree.fromstring(to_junit(report))[0].get("errors") == "1"


def test_json_is_strict_and_complete():
    content = json.loads(to_json(report_of(FAILED, IN_DOUBT)), parse_constant=pytest.fail)
    failed, in_doubt = content["checks"]
    assert (content["verdict"], content["exit_status"], content["seed"]) == ("fail", 1, 4)
    assert (failed["observed"], failed["request"], failed["mistakes"][0]) == (
        0.5,
        REQUEST,
        FAILED.mistakes[0],
    )
    assert in_doubt["effect_size"] is None


def test_junit_has_a_case_for_each_check():
    (suite,) = ElementTree.fromstring(to_junit(report_of(FAILED, PASSED, IN_DOUBT, DECLINED)))
    outcomes = {case.get("name"): case[0].tag for case in suite}
    assert outcomes == {"words": "failure", "tags": "system-out", "slow": "error", "vector": "skipped"}
    assert [suite.get(total) for total in ("tests", "failures", "errors", "skipped")] == ["4", "1", "1", "1"]
    assert "behaves as if" in suite[0][0].text


def test_text_stays_text(capsys, monkeypatch):
    result = replace(
        FAILED, summary=HOSTILE, name=HOSTILE, quantity=HOSTILE, evidence=comparison(HOSTILE[25:], "other")
    )
    report = report_of(result, replace(DECLINED, summary=HOSTILE), title=HOSTILE)
    monkeypatch.setenv("FORCE_COLOR", "1")
    terminal.show(report)
    printed = capsys.readouterr().out
    assert SHOWN in printed
    assert "\x1b[2J" not in printed
    for outcome in (report, ProgramError(HOSTILE, REQUEST, HOSTILE)):
        assert SHOWN in "".join(ElementTree.fromstring(to_junit(outcome).encode()).itertext())
        assert json.dumps(HOSTILE) in to_json(outcome)
        page = Page(to_html(outcome).encode().decode())
        assert SHOWN in page.text
        assert "script" not in dict(page.tags)
    image = dict(Page(report._repr_html_()).tags)["img"]["src"].partition(",")[2]
    assert SHOWN[25:] in "".join(ElementTree.fromstring(base64.b64decode(image)).itertext())


def test_the_page_needs_no_other_file():
    page = Page(to_html(report_of(PASSED, FAILED)))
    links = [value for _, found in page.tags for name, value in found.items() if name in ("src", "href")]
    assert [link[:5] for link in links] == ["data:"]


def test_a_comparison_shows_the_worst_quantities_first():
    (axes,) = plot_evidence(comparison(*"abcdefghijklmnop")).axes
    assert [label.get_text() for label in axes.get_yticklabels()] == list("ponmlkjihgfe")


def test_ranks_get_a_panel_each():
    rng = np.random.default_rng(0)
    figure = plot_evidence(Ranks({"log joint": rng.random(100), "theta[0]": rng.random(80) ** 2}))
    assert [axes.get_title() for axes in figure.axes] == ["log joint", "theta[0]"]
