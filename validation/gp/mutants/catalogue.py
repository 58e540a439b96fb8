"""The known mistakes and the right look-alikes. Every public class of their modules is listed."""

import re
from types import ModuleType

from kensan.validation.core.variants import Variant
from kensan.validation.gp.mutants import algebra_mistakes, controls, kernel_mistakes
from kensan.validation.gp.mutants.plain import PlainGP


def _defined_in(module: ModuleType) -> list[type[PlainGP]]:
    classes = (item for name, item in vars(module).items() if isinstance(item, type) and name[0] != "_")
    return [kind for kind in classes if kind.__module__ == module.__name__]


def _variant(kind: type[PlainGP]) -> Variant:
    name = re.sub(r"(?<=[^A-Z])(?=[A-Z])", "_", kind.__name__).lower()
    return Variant(name, kind.description, kind().answer)


MISTAKES = (*_defined_in(kernel_mistakes), *_defined_in(algebra_mistakes))
MUTANTS = tuple(map(_variant, MISTAKES))
CONTROLS = (_variant(PlainGP), *map(_variant, _defined_in(controls)))
