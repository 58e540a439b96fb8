"""What users hold after ``kensan.compare``."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from arviz_base import from_dict
from matplotlib import pyplot
from matplotlib.figure import Figure
from xarray import DataTree

from kensan.inputs.errors import InputError
from kensan.validation.core.draws import Accounts, Sampled
from kensan.validation.core.gaps import excesses
from kensan.validation.core.results import Margins
from kensan.validation.reports.page import embed, plot_text
from kensan.validation.reports.report import Report

_COLUMNS = ["quantity", "against", "observed", "expected", "mcse", "tolerance"]
_PANELS, _PANELS_A_ROW = 6, 3


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Report):
    """A report on one posterior, with a result for each account of it that the draws were set against."""

    accounts: Accounts = field(kw_only=True)

    @property
    def table(self) -> pd.DataFrame:
        """A row for each quantity and account: both values, and the Monte Carlo error of their difference."""
        rows = [
            (label, result.name, *numbers)
            for result in self.results
            if isinstance(found := result.evidence, Margins) and found.mcse is not None
            for label, *numbers in zip(
                found.labels, found.observed, found.expected, found.mcse, found.tolerance, strict=True
            )
        ]
        table = pd.DataFrame(rows, columns=_COLUMNS)
        return table.assign(agrees=abs(table.observed - table.expected) <= table.tolerance)

    @property
    def draws(self) -> DataTree:
        """The draws under test as the group ``posterior``, and the others in groups under their names."""
        ours, *others = (source for source in self.accounts.sources if isinstance(source, Sampled))
        groups = {"posterior": ours, **{source.name: source for source in others}}
        return from_dict({group: dict(source.quantities) for group, source in groups.items()})

    def plot(self, quantities: Sequence[str] | None = None) -> Figure:
        """The accounts laid over each other, by default where they are furthest apart.

        `quantities` chooses histograms, by labels such as ``"next_word[0, 2]"``.
        """
        if quantities is None and self.accounts.picture:
            figure, axes = pyplot.subplots(figsize=(8, 4), layout="constrained")
            self.accounts.picture(axes)
            return figure
        scalars = {source.name: source.scalars() for source in self.accounts.sources}
        known = next(iter(scalars.values()))
        labels = list(quantities or dict.fromkeys([*self._furthest_first(), *known]))
        labels = labels if quantities else [label for label in labels if label in known][:_PANELS]
        if unknown := [label for label in labels if label not in known]:
            raise InputError(f"There is no quantity {unknown[0]!r}. They read like {next(iter(known))!r}.")
        rows = -(-len(labels) // _PANELS_A_ROW)
        figure = pyplot.figure(figsize=(9, 0.4 + 2 * rows), layout="constrained")
        for place, label in enumerate(labels, start=1):
            axes = figure.add_subplot(rows, _PANELS_A_ROW, place, title=plot_text(label), yticks=[])
            for name, source in scalars.items():
                if source[label].ndim:
                    finite = source[label][np.isfinite(source[label])]
                    axes.hist(finite.astype("f4"), 30, density=True, histtype="step", label=name)
                else:
                    axes.axvline(float(source[label]), color="black", linestyle="--", label=name)
        figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=3, frameon=False)
        return figure

    def _furthest_first(self) -> list[str]:
        table = self.table
        order = np.argsort(-excesses(*table[["expected", "observed", "tolerance"]].to_numpy(float).T))
        return [quantity.partition(" of ")[2] for quantity in table.quantity.iloc[order]]

    def _repr_html_(self) -> str:
        figure = self.plot()
        pyplot.close(figure)
        return super()._repr_html_() + str(embed(figure, "The posterior by each account"))
