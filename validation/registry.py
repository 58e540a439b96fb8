"""The models that can be checked. Another package adds one with an entry point in ``kensan.models``."""

import pkgutil
from importlib.metadata import entry_points
from typing import Any

from kensan.inputs.errors import InputError
from kensan.validation.core.model import Model

_BUILT_IN = {
    "jtm": "kensan.validation.jtm.model:JTM",
    "lda": "kensan.validation.jtm.model:LDA",
    "gp": "kensan.validation.gp.model:GP",
    "model": "kensan.validation.model.model:ANY",
}


def find_model(model: Any, own_data: bool = False) -> Model:
    """By its name, or from the user's own statement of a model, or the Python file that holds one.

    A model that is asked for by name is the only one imported.
    """
    if not isinstance(model, Model | str) or str(model).endswith(".py"):
        return next(each.stated for each in all_models() if each.stated)(model, own_data)
    if own_data:
        raise InputError("The option own_data applies only to a model that you state yourself.")
    if isinstance(model, Model):
        return model
    places = _BUILT_IN if model in _BUILT_IN else _places()
    if model not in places:
        raise InputError(f"Unknown model {model!r}: choose one of {', '.join(places)}.")
    return pkgutil.resolve_name(places[model])


def all_models() -> list[Model]:
    return [find_model(name) for name in _places()]


def _places() -> dict[str, str]:
    added = {entry.name: entry.value for entry in entry_points(group="kensan.models")}
    return _BUILT_IN | {name: place for name, place in added.items() if name not in _BUILT_IN}
