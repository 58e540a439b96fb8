"""Where results go: paths checked before the work starts, and tables in which text stays text."""

import io
import os
import re
import tempfile
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from kensan.inputs.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

_FORMULA = re.compile(r"\s*(?![+-][0-9.]+$)[=+\-@＝＋－＠]")


def check_outputs(paths: Mapping[str, Path | None], inputs: Iterable[str | Path | None]) -> dict[str, Path]:
    """The paths that were given, by option. One that cannot be written, or must not be, is refused."""
    files = {option: path for option, path in paths.items() if path}
    taken = {_identity(path) for path in inputs if path}
    for option, path in files.items():
        if str(path).startswith("-"):
            raise InputError(f"{option} needs the name of a file, not {path}.")
        is_document = path.suffix.lower() == ".txt" and taken & set(map(_identity, path.resolve().parents))
        if _identity(path) in taken or (is_document and path.exists()):
            raise InputError(f"{option} would overwrite {path}, which this command also uses.")
        taken.add(_identity(path))
        try:
            if path.is_file() or path.is_dir():
                path.open("a").close()
            if path.is_file() or not path.exists():  # not a pipe or a device
                tempfile.TemporaryFile(dir=path.resolve().parent).close()
        except OSError as error:
            raise InputError(f"Cannot write {option} {path}: {error.strerror}.") from None
    return files


def _identity(path: str | Path) -> object:
    """The same for every name of one file, through links and in any letter case."""
    try:
        status = Path(path).stat()
    except OSError:
        return os.path.realpath(path)
    return status.st_dev, status.st_ino


def write_or_rescue(path: Path, write: Callable[[Path], object]) -> None:
    """If the path has gone bad during a long fit, keep the work among the temporary files and say where."""
    try:
        write(path)
    except InputError as error:
        spare = Path(tempfile.mkdtemp(prefix="kensan-"), path.name)
        write(spare)
        raise InputError(f"{error} It is in {spare} instead.") from None


def to_csv(frame: "pd.DataFrame") -> str:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    import pyarrow.csv

    from kensan.validation.protocol.messages import printable

    def inert(cell: object) -> str:
        return "'" * bool(_FORMULA.match(str(cell))) + printable(str(cell))

    # Arrow writes numbers ten times as fast as pandas, but it quotes either all text or none.
    columns, style = [], "none"
    for _, column in frame.items():
        if column.dtype.kind in "OM":
            column = column.astype("str").map(inert, na_action="ignore").astype("str")
            style = "needed" if column.str.contains('[,"\n]').any() else style
        columns.append(pyarrow.array(column))
    content = io.BytesIO()
    frame.head(0).rename(columns=inert).to_csv(content, index=False, lineterminator="\n")
    options = pyarrow.csv.WriteOptions(include_header=False, quoting_style=style)
    pyarrow.csv.write_csv(pyarrow.table(columns, names=[""] * len(columns)), content, options)
    return content.getvalue().decode()


def to_records(frame: "pd.DataFrame") -> list[dict[str, object]]:
    """The rows as JSON values, with every digit, and with null for what is missing."""
    frame = frame.apply(lambda column: column.astype("str") if column.dtype.kind == "M" else column)
    return frame.astype(object).where(frame.notna(), None).to_dict("records")
