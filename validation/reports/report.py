"""What users hold after a run."""

from kensan.validation.core.results import Findings
from kensan.validation.reports.terminal import to_text


class Report(Findings):
    """The results of one run. It prints as on the command line, and displays itself in Jupyter."""

    def __repr__(self) -> str:
        return to_text(self).plain

    def _repr_html_(self) -> str:
        from kensan.validation.reports.html import to_notebook

        return to_notebook(self)
