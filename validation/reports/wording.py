"""What a report says, in the same words whatever its format."""

from collections import Counter

from kensan.validation.core.results import Findings, Result, Verdict
from kensan.validation.protocol.messages import format_request, printable

NO_EVIDENCE = "No sampling or prediction check passed, and a pass needs one."
_IN_DOUBT = "Nothing was shown to be wrong, but the evidence falls short of a pass."


def effect(result: Result) -> str:
    if result.effect_size is None:
        return ""
    return f"{result.effect_size:.{3 if abs(result.effect_size) >= 10 else 2}g} {result.effect_unit}"


def facts(result: Result) -> list[tuple[str, str]]:
    """The labelled lines that follow a result's summary."""
    lines = [("quantity", result.quantity)]
    if result.expected is not None and result.observed is not None:
        lines += zip(("expected", "observed"), told_apart(result.expected, result.observed), strict=True)
    lines.append(("effect", effect(result)))
    if result.p_value is not None:
        p_value = f"{result.p_value:.2g}" if result.p_value > 0 else "under 1e-300"
        lines.append(("p-value", f"{p_value} (fails below {result.level:.2g})"))
    if result.verdict is Verdict.PASS:
        lines.append(("would catch", result.detectable))
    lines.append(("where", result.where))
    if result.verdict is Verdict.FAIL and (result.mistakes or (result.mistakes == () and not result.where)):
        guesses = [f"behaves as if {mistake}" for mistake in result.mistakes[:3]]
        lines += zip(("mistake", "or", "or"), guesses or ["no known mistake explains this"], strict=False)
    lines.append(("if intended", result.hint))
    return [(label, text) for label, text in lines if text]


def told_apart(expected: float, observed: float) -> tuple[str, str]:
    """Both numbers, with enough digits to show how they differ."""
    digits = next((n for n in range(3, 17) if f"{expected:.{n - 1}g}" != f"{observed:.{n - 1}g}"), 5)
    return f"{expected:.{digits + 1}g}", f"{observed:.{digits + 1}g}"


def account(result: Result) -> str:
    """All that is known of one result, as plain text."""
    lines = [result.summary, *(f"{label}: {text}" for label, text in facts(result))]
    if result.request is not None:
        lines.append(f"request: {format_request(result.request)}")
    return printable("\n".join(lines))


def settings(report: Findings) -> str:
    depth = "thorough" if report.thorough else "default"
    return f"{depth} run, seed {report.seed}, false-alarm rate {report.false_alarm_rate:g}"


def lacks_evidence(report: Findings) -> bool:
    """Whether the checks that matter most were all declined."""
    return all(result.verdict is Verdict.DECLINED for result in report.results if result.essential)


def declined(report: Findings) -> dict[str, list[str]]:
    """The names of the declined checks, by reason."""
    by_reason: dict[str, list[str]] = {}
    for result in report.results:
        if result.verdict is Verdict.DECLINED:
            by_reason.setdefault(result.summary, []).append(result.name)
    return by_reason


def troubles(report: Findings) -> list[tuple[Result, list[tuple[str, str]]]]:
    """What went wrong, with its facts. One bug fails many checks, so those that point alike are told once."""
    groups: dict[str, list[Result]] = {}
    for result in (*report.failures, *(r for r in report.results if r.verdict is Verdict.INCONCLUSIVE)):
        cause = result.mistakes[0] if result.mistakes else result.where or result.summary
        groups.setdefault(cause, []).append(result)
    return [
        (first, facts(first) + [("also fails", ", ".join(other.name for other in alike))] * bool(alike))
        for first, *alike in groups.values()
    ]


def relaxed(report: Findings) -> list[str]:
    options = " ".join(report.relaxations.options())
    return [f"Relaxed by {options}."] if options else []


def unreached(report: Findings) -> list[str]:
    return list(dict.fromkeys(note for result in report.results for note in result.unreached))


def caveats(report: Findings) -> list[str]:
    """What a verdict must be read with."""
    return [
        printable(line) for line in relaxed(report) + [f"Not reached: {note}" for note in unreached(report)]
    ]


def conclusion(report: Findings) -> list[str]:
    """The sentences that follow the verdict of a run."""
    tally = Counter(result.verdict for result in report.results)
    words = {Verdict.FAIL: "failed", Verdict.PASS: "passed"}
    counts = ", ".join(f"{tally[each]} {words.get(each, each)}" for each in Verdict if tally[each])
    sentences = [f"{counts} in {report.seconds:.1f} s.", *relaxed(report)]
    if report.verdict is Verdict.INCONCLUSIVE:
        sentences.append(NO_EVIDENCE if lacks_evidence(report) else _IN_DOUBT)
    return sentences
