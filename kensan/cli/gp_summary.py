"""What ``kensan fit gp`` and ``kensan predict`` say about a Gaussian process."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from kensan.cli.summary import Figures, Summary, new_figure
from kensan.fast.gp.posterior import ExactPosterior, InducingPosterior, Posterior
from kensan.fast.gp.prediction import Prediction
from kensan.inputs.readers.tables import Table
from kensan.storage.predicting import gp_answers, with_ids

_DAY = 86_400
_YEAR = 365.2425 * _DAY
_PLOTTED_INPUTS, _PLOTTED_ROWS = 9, 5000


def summarise(fit: Posterior, table: Table, source: str) -> Summary:
    facts: dict[str, Any] = {"rows": len(table.y), "inputs": list(table.columns)}
    if isinstance(fit, ExactPosterior):
        check, prefix = fit.leave_one_out(), "leave_one_out"
        facts["log_marginal_likelihood"] = fit.log_marginal_likelihood
    else:
        assert isinstance(fit, InducingPosterior)
        check, prefix = fit.predict_observed(table.frame), "training"
        facts |= {"inducing_points": len(fit.inducing), "log_likelihood_bound": fit.log_marginal_likelihood}
    lower, upper = check.interval(0.95)
    facts |= {
        "target_sd": float(table.y.std()),
        f"{prefix}_rmse": float(np.sqrt(np.mean((check.mean - table.y) ** 2))),
        f"{prefix}_coverage_95": float(np.mean((lower <= table.y) & (table.y <= upper))),
        "converged": fit.optimisation is not None and fit.optimisation.converged,
    }
    kernel = " and ".join(dict.fromkeys(leaf.type for leaf in fit.model.kernel.leaves))
    parameters = pd.DataFrame(_parameters(fit, table), columns=["parameter", "input", "value", "unit"])
    return Summary(
        f"Gaussian process ({kernel}) for {table.layout.target} in {source}",
        facts,
        {"parameters": parameters},
        list(_notes(fit)),
        rows=lambda: _fitted_rows(fit, table),
        figures=lambda: _figures(fit, table, check, prefix.replace("_", "-")),
        details={"model": fit.model.to_json(), "jitter": fit.jitter},
    )


def _parameters(fit: Posterior, table: Table) -> Iterator[tuple[str, str, float, str]]:
    """A row for each value. Lengths of time are in days."""
    inputs, target = table.layout.inputs, table.layout.target
    kernel = fit.model.kernel.for_inputs(len(inputs), table.columns)
    for prefix, leaf in zip(kernel.prefixes, kernel.leaves, strict=True):
        read = [inputs[int(position)] for position in leaf.columns or ()]
        for name in leaf.names:
            values = np.atleast_1d(getattr(leaf, name))
            # A periodic kernel's length scale is measured on the circle, and has no unit.
            is_length = name == ("period" if leaf.type == "periodic" else "lengthscale")
            if len(values) != len(read) or name not in leaf.per_input:
                yield prefix + name, "", values[0], ""
                continue
            for column, value in zip(read, values, strict=True):
                scale, unit = (_DAY, "days") if is_length and column.is_date else (1, "")
                yield prefix + name, column.name, value / scale, unit
    yield "noise_sd", "", float(np.sqrt(fit.model.noise_variance)), target
    for name, given in fit.model.mean.parameters.items():
        values = np.asarray(given)
        if values.ndim == 0:
            yield name, "", float(values), target
            continue
        for column, slope in zip(inputs, values, strict=True):
            scale, unit = (_DAY, "a day") if column.is_date else (1, "")
            yield name, column.name, slope * scale, unit


def _notes(fit: Posterior) -> Iterator[str]:
    if fit.n_observations <= (n_free := sum(map(np.size, fit.model.free_parameters.values()))):
        yield f"There are too few rows for {n_free} parameters, so do not trust these values or intervals."
    if fit.optimisation and not fit.optimisation.converged:
        yield f"The fit did not converge: it {fit.optimisation.message}."
    if fit.optimisation and fit.optimisation.at_bounds:
        yield (
            f"At the edge of its range: {', '.join(fit.optimisation.at_bounds)}. "
            "A huge length scale means that the input has no effect; a tiny noise, that the data have none."
        )
    if fit.jitter:
        yield f"The factorisation needed a jitter of {fit.jitter:.3g} on the diagonal."


def _fitted_rows(fit: Posterior, table: Table) -> pd.DataFrame:
    rows = gp_answers(fit, table.frame)
    rows.insert(len(table.columns), "observed", table.y, allow_duplicates=True)
    return with_ids(rows, table.ids)


def _figures(fit: Posterior, table: Table, check: Prediction, how: str) -> Figures:
    from kensan.validation.reports.page import plot_text

    inputs, target = table.layout.inputs[:_PLOTTED_INPUTS], plot_text(table.layout.target)
    alone, many = len(inputs) == 1, len(table.y) > 1000
    figure, panels = new_figure(len(inputs), columns=3, height=4 if alone else 2.7)
    for position, axes in enumerate(panels):
        fit.plot(column=position, draws=5 * alone, ax=axes)
        axes.set(title="", ylabel=target)
        axes.collections[-1].set(rasterized=many, alpha=1 if alone else 0.25)
        if not alone:
            axes.get_legend().remove()
        if inputs[position].is_date:
            _label_dates(axes)
    held = "" if alone else ", with the other inputs at their medians. The dots are all the data"
    yield figure, f"The mean of the latent function and a band of ±2 sd{held}."

    figure, (against, errors) = new_figure(2, columns=2, height=3.5)
    step = 1 + len(table.y) // _PLOTTED_ROWS
    against.scatter(check.mean[::step], table.y[::step], 8, alpha=0.6, linewidths=0, rasterized=many)
    against.axline((table.y.mean(),) * 2, slope=1, color="black", linewidth=0.7)
    against.set(xlabel=f"{how} prediction", ylabel=target)
    grid = np.linspace(-4, 4, 81)
    errors.hist(np.clip((table.y - check.mean) / check.sd, -4, 4), grid[::4], density=True, alpha=0.6)
    errors.plot(grid, np.exp(-(grid**2) / 2) / np.sqrt(2 * np.pi), color="black", linewidth=0.7)
    errors.set(xlabel="error in standard deviations", yticks=[])
    yield figure, f"The {how} predictions, and their errors beside the normal curve that the model expects."


def _label_dates(axes: Any) -> None:
    """The axis is in seconds since 1970; Matplotlib's dates are in days since then."""
    from matplotlib import dates

    low, high = axes.get_xlim()
    if low < -900 * _YEAR or high > 7000 * _YEAR:  # Matplotlib's ticks must stay in the years 1 to 9999
        axes.xaxis.set_major_formatter(lambda seconds, _: f"{1970 + seconds / _YEAR:.0f}")
        return
    if high - low > 30 * _DAY and axes.dataLim.width == 0:  # the margin of one point is a share of its value
        axes.set_xlim(axes.dataLim.x0 - 3 * _DAY, axes.dataLim.x0 + 3 * _DAY)
    axes.set_xticks([])
    axes.xaxis.labelpad = 20
    in_days = axes.secondary_xaxis("bottom", functions=(lambda x: x / _DAY, lambda days: days * _DAY)).xaxis
    in_days.set_major_locator(locator := dates.AutoDateLocator(minticks=3, maxticks=7))
    in_days.set_major_formatter(dates.ConciseDateFormatter(locator))


def prediction_figures(answers: pd.DataFrame) -> Figures:
    from kensan.validation.reports.page import plot_text

    rows = answers.iloc[:: 1 + len(answers) // _PLOTTED_ROWS]
    inputs = [name for name in answers.columns[: answers.columns.get_loc("mean")] if name != "id"]
    along = rows[inputs[0]] if len(inputs) == 1 else pd.Series(rows.index + 1, name="row")
    if is_date := along.dtype.kind == "M":
        along = (along - np.datetime64(0, "s")).dt.total_seconds()
    figure, (axes,) = new_figure(1, height=4)
    axes.vlines(along, rows["lower_95"], rows["upper_95"], alpha=0.3, rasterized=len(rows) > 1000)
    axes.scatter(along, rows["mean"], 10, linewidths=0, rasterized=len(rows) > 1000)
    axes.set(xlabel=plot_text(along.name), ylabel="prediction")
    if is_date:
        _label_dates(axes)
    yield figure, "The mean, and the 95% interval for a new observation."
