"""Any PyMC model, as it plugs into the harness. PyMC is imported only once there is a model to check."""

from functools import partial
from pkgutil import resolve_name
from typing import Any, NoReturn

from kensan.inputs.errors import InputError
from kensan.validation.core.model import Model, Starters
from kensan.validation.starters import TEMPLATES


def _stated(source: Any, own_data: bool) -> Model:
    from kensan.validation.model.stated import from_pymc

    return from_pymc(source, own_data)


def _unstated(*_: object) -> NoReturn:
    raise InputError('In place of "model", give a pm.Model or the Python file that defines one.')


ANY = Model(
    "model",
    {},
    _unstated,
    comparer=partial(resolve_name, "kensan.validation.model.comparing:COMPARER"),
    starters=Starters(TEMPLATES / "model", ("normal_model.py",)),
    stated=_stated,
)
