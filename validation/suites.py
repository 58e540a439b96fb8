"""The models that can be checked, and where each one's checks live. Only the one asked for is imported."""

from typing import Any

from kensan.inputs.errors import InputError
from kensan.validation.engine import Check

MODELS = ("jtm", "lda", "gp")


def conformance_checks(model: str, thorough: bool) -> list[Check]:
    """The checks that any implementation of `model` is put through."""
    if _known(model) == "gp":
        from kensan.validation.gp.conformance import suite as gp

        return gp.checks(thorough)
    from kensan.validation.jtm.conformance import suite as jtm

    return jtm.checks(thorough, tags=model == "jtm")


def deterministic_cases(model: str) -> list[dict[str, Any]]:
    """Requests that have one right answer, each with its ``reply`` and ``tolerance``."""
    if _known(model) == "gp":
        from kensan.validation.gp.conformance import vectors as gp

        return gp.deterministic_cases()
    from kensan.validation.jtm.conformance import vectors as jtm

    return jtm.deterministic_cases(tags=model == "jtm")


def _known(model: str) -> str:
    if model not in MODELS:
        raise InputError(f"Unknown model {model!r}: choose one of {', '.join(MODELS)}.")
    return model
