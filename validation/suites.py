"""The models that can be checked, and where each one's checks live."""

from importlib import import_module
from typing import Any

from kensan.inputs.errors import InputError
from kensan.validation.engine import Check

MODELS = ("jtm", "lda", "gp")


def conformance_checks(model: str, thorough: bool) -> list[Check]:
    """The checks that any implementation of `model` is put through."""
    return _call(model, "suite", "checks", thorough)


def deterministic_cases(model: str) -> list[dict[str, Any]]:
    """Requests that have one right answer, each with its ``reply`` and ``tolerance``."""
    return _call(model, "vectors", "deterministic_cases")


def _call(model: str, module: str, function: str, *arguments: Any) -> Any:
    if model not in MODELS:
        raise InputError(f"Unknown model {model!r}: choose one of {', '.join(MODELS)}.")
    side, options = ("gp", {}) if model == "gp" else ("jtm", {"tags": model == "jtm"})
    # Imported on demand: each side takes a noticeable part of a second to load.
    return getattr(import_module(f"kensan.validation.{side}.conformance.{module}"), function)(
        *arguments, **options
    )
