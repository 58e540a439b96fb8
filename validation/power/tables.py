"""A power study as Markdown."""

from collections.abc import Iterable, Sequence

from kensan.validation.core.results import Verdict
from kensan.validation.power.study import LEVELS, PowerStudy


def to_markdown(study: PowerStudy) -> str:
    mutants = (
        (
            f"`{row.name}`",
            row.description.replace("*", r"\*") + " (thorough)" * row.needs_thorough,
            f"{row.count(Verdict.FAIL)}/{len(row.outcomes)}",
            row.named,
        )
        for row in study.mutants
    )
    verdicts = Verdict.PASS, Verdict.INCONCLUSIVE, Verdict.FAIL
    controls = ((f"`{r.name}`", r.description, *map(r.count, verdicts)) for r in study.controls)
    runs = sum(len(row.outcomes) for row in study.mutants)
    caught = sum(row.count(Verdict.FAIL) for row in study.mutants)
    named = sum(row.named for row in study.mutants)
    parts = [
        _table(("Mutant", "Behaves as if", "Caught", "Named first"), mutants),
        f"{len(study.mutants)} mutants: caught in {caught:,} of {runs:,} runs, and named first in {named:,}.",
        _table(("Control", "What it is", *map(str.capitalize, verdicts)), controls),
    ]
    if study.alarms(1)[1]:
        rates = ((f"{level:g}", "{:,} of {:,}".format(*study.alarms(level))) for level in LEVELS)
        parts.append(_table(("Stated false-alarm rate", "Runs of right samplers that fail"), rates))
    return "\n\n".join([*parts, *study.misses()])


def _table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = (header, ["---"] * len(header), *rows)
    return "\n".join(
        "| " + " | ".join(str(cell).replace("|", r"\|") for cell in line) + " |" for line in lines
    )
