"""Makes the checks for one PyMC model."""

import os
import runpy
import sys
import traceback
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path
from typing import Any

import pymc as pm

from kensan.inputs.errors import InputError
from kensan.validation.core.checks import Check
from kensan.validation.core.model import Model
from kensan.validation.model.checks import basics, chains, formulas, invariance
from kensan.validation.model.checks.run import Run
from kensan.validation.model.density.simulation import Simulator
from kensan.validation.model.density.statement import Statement
from kensan.validation.model.tasks import tasks


def from_pymc(source: Any, own_data: bool = False, effort: float = 1.0) -> Model:
    """`source` is a ``pm.Model``, a function that returns one, or a file that defines either as ``model``.

    :param own_data: send only the model's own data, for a program that has them built in.
    :param effort: scales the time that each check takes.
    """
    statement = Statement(_load(source))
    checks = partial(_checks, Simulator(statement), own_data, effort)
    return Model("model", tasks(statement.variables), checks, relaxations=("precision", "tolerate"))


def _checks(simulator: Simulator, own_data: bool, effort: float, thorough: bool) -> list[Check]:
    run = Run(simulator, own_data, effort)

    def sampling(name: str, check: Any, weight: float = 0.0, essential: bool = False) -> Check:
        return Check(f"model.{name}", partial(run.in_turn, check, True), weight, essential)

    return [
        sampling("reads-data", basics.reads_data),
        sampling("movement", basics.movement),
        sampling("invariance", invariance.invariance, 5, essential=True),
        sampling("own-data", chains.own_data, 2, essential=True),
        sampling("simulated-data", chains.simulated_data, 2, essential=True),
        sampling("global", chains.overall, 1, essential=True),
        Check("model.log-density", partial(run.in_turn, formulas.log_density, False)),
        Check("model.gradient", partial(run.in_turn, formulas.slopes, False)),
    ]


def _load(source: Any) -> pm.Model:
    if not isinstance(source, str | os.PathLike):
        return _called(source, "The model")
    path = Path(source)
    if not path.is_file():
        raise InputError(f"There is no model file {path}.")
    # As when Python runs the file: its neighbours can be imported.
    sys.path.insert(0, folder := str(path.resolve().parent))
    try:
        with redirect_stdout(sys.stderr):
            names = runpy.run_path(str(path))
            if "model" not in names:
                raise InputError(f"{path} must define `model`: a pm.Model, or a function that returns one.")
            return _called(names["model"], f"`model` in {path}")
    except InputError:
        raise
    except (Exception, SystemExit) as error:
        frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(path)]
        place = f", at line {frames[-1].lineno}" if frames else ""
        raise InputError(f"{path} could not be run{place}: {type(error).__name__}: {error}") from error
    finally:
        sys.path.remove(folder)


def _called(model: Any, subject: str) -> pm.Model:
    model = model() if callable(model) and not isinstance(model, pm.Model) else model
    if not isinstance(model, pm.Model):
        raise InputError(
            f"{subject} must be a pm.Model, or a function that returns one, not a {type(model).__name__}."
        )
    return model
