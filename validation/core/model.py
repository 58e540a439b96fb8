"""A model as the harness knows it: one object that offers its tasks, checks and mutants."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from kensan.inputs.errors import InputError
from kensan.validation.core.checks import Check
from kensan.validation.core.draws import Accounts
from kensan.validation.core.relaxations import Relaxations
from kensan.validation.core.variants import Variant
from kensan.validation.protocol.messages import Answer, Tasks


class Catalogue(NamedTuple):
    """Implementations whose right verdict is known."""

    mutants: tuple[Variant, ...] = ()
    controls: tuple[Variant, ...] = ()
    #: A model that is a special case of this one. Every fourth run of a control is checked as that.
    special_case: str | None = None


class Comparer(NamedTuple):
    """What ``kensan.pymc_model`` and ``kensan.compare`` do with a description of the type `describes`."""

    describes: type
    #: Given the description and the user's data.
    pymc_model: Callable[..., Any]
    #: Given those, and by keyword the user's `draws` or None, and a `context`.
    compare: Callable[..., Accounts]


class Starters(NamedTuple):
    """The Jinja templates from which ``kensan init`` writes a model's starter adapters."""

    #: Holds ``adapter.py.jinja``, ``adapter.c.jinja`` and so on, one for each language on offer. Each may
    #: extend its language's frame, such as ``frame.c.jinja``, filling the blocks about, yours and answer.
    folder: Path
    #: Files that ``kensan check`` takes after the model's name, each from ``NAME.jinja`` in the folder.
    model_files: tuple[str, ...] = ()


#: Checks of ``kensan.fast`` that run in one process, in groups, each with the callable that answers it.
type Part = list[tuple[list[Check], Answer]]


@dataclass(frozen=True)
class Model:
    """All that the API, the command line, the pytest plugin and the power study need to know of a model.

    Whatever is slow to import comes from a function, so that only its users wait for it.
    """

    name: str
    #: The tasks of the protocol, each with the function that reads a reply to it.
    tasks: Tasks
    #: New checks for one run of ``kensan check``, given whether it is thorough.
    checks: Callable[[bool], list[Check]]
    #: For ``kensan cases``: requests that have one right answer, each with its ``reply`` and ``tolerance``.
    cases: Callable[[], list[dict[str, Any]]] = list
    catalogue: Callable[[], Catalogue] = Catalogue
    #: The parts of ``kensan validate``, given whether it is thorough, and the user's data or None.
    self_checks: Callable[[bool, Any], list[Part]] | None = None
    #: The keyword under which ``validate`` takes that data.
    data_keyword: str | None = None
    #: The relaxations that its checks heed, beside ``skip``.
    relaxations: tuple[str, ...] = ()
    comparer: Callable[[], Comparer] | None = None
    starters: Starters | None = None
    #: For a model that the user states: given that statement, or its file, and whether to send its own data
    #: only, the model to check.
    stated: Callable[[Any, bool], "Model"] | None = None

    def chosen_checks(self, thorough: bool, relaxations: Relaxations) -> list[Check]:
        if foreign := [name for name in relaxations.in_force() if name not in (*self.relaxations, "skip")]:
            raise InputError(f"The option {foreign[0]} does not apply to the checks of {self.name}.")
        checks = self.checks(thorough)
        skipped = relaxations.skipped([check.name for check in checks])
        return [check for check in checks if check.name not in skipped]
