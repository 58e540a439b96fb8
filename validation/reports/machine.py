"""Reports for programs to read: JSON, and the JUnit XML that CI services display."""

import json
import math
from dataclasses import asdict, fields
from importlib.metadata import version
from typing import Any
from xml.etree import ElementTree

import numpy as np

from kensan.validation.core.results import Findings, Verdict
from kensan.validation.protocol.messages import ProgramError, printable
from kensan.validation.reports import wording

#: An inconclusive check is an error, since a CI service would show a skipped one as green.
_JUNIT_TAGS = {Verdict.FAIL: "failure", Verdict.INCONCLUSIVE: "error", Verdict.DECLINED: "skipped"}


def to_json(outcome: Findings | ProgramError) -> str:
    """The verdict and every result. A number that is not finite is written as null."""
    content: dict[str, Any]
    if isinstance(outcome, ProgramError):
        error = {"cause": outcome.cause, "request": outcome.request, "log": outcome.log}
        content = {"verdict": "error", "exit_status": 2, "error": error}
    else:
        content = {"verdict": outcome.verdict, "exit_status": outcome.exit_status}
        content |= _plain_fields(outcome, without="results") | {"relaxations": asdict(outcome.relaxations)}
        content["checks"] = [
            {"name": result.name} | _plain_fields(result, without="evidence") for result in outcome.results
        ]
    return json.dumps({"kensan": version("kensan"), **content}, indent=1, allow_nan=False) + "\n"


def _plain_fields(record: Any, without: str) -> dict[str, Any]:
    values = {field.name: getattr(record, field.name) for field in fields(record) if field.name != without}
    return {name: _plain(value) for name, value in values.items()}


def _plain(value: Any) -> Any:
    value = value.item() if isinstance(value, np.generic | np.ndarray) else value
    return None if isinstance(value, float) and not math.isfinite(value) else value


def to_junit(outcome: Findings | ProgramError) -> str:
    """One test case for each check."""
    suite = ElementTree.Element("testsuite", name="kensan")

    def add(name: str, tag: str, message: str, details: str) -> None:
        case = ElementTree.SubElement(suite, "testcase", classname="kensan", name=printable(name))
        attributes = {} if tag == "system-out" else {"message": printable(message)}
        ElementTree.SubElement(case, tag, attributes).text = details

    if isinstance(outcome, ProgramError):
        add("protocol", "error", outcome.cause, str(outcome))
    else:
        suite.attrib |= {"name": printable(outcome.title), "time": f"{outcome.seconds:.3f}"}
        for result in outcome.results:
            tag = _JUNIT_TAGS.get(result.verdict, "system-out")
            add(result.name, tag, f"{result.verdict}: {result.summary}", wording.account(result))
        if wording.lacks_evidence(outcome):
            add("enough-evidence", "error", wording.NO_EVIDENCE, wording.NO_EVIDENCE)
        if caveats := wording.caveats(outcome):
            ElementTree.SubElement(suite, "system-out").text = "\n".join(caveats)
    for total, tag in (("failures", "failure"), ("errors", "error"), ("skipped", "skipped")):
        suite.set(total, str(len(suite.findall(f"testcase/{tag}"))))
    suite.set("tests", str(len(suite.findall("testcase"))))
    root = ElementTree.Element("testsuites")
    root.append(suite)
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{ElementTree.tostring(root, "unicode")}\n'
