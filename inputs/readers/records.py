"""JSON and Parquet, whose cells have types of their own."""

import io
import json
from pathlib import Path
from typing import Any

import pandas as pd

from kensan.inputs.errors import InputError
from kensan.inputs.readers.files import read_bytes, require_room, suffix
from kensan.inputs.readers.header import Wanted
from kensan.inputs.readers.sheets import Sheet, abridged, name_key

_JSON = json.JSONDecoder(parse_int=lambda digits: int(digits) if len(digits) < 19 else digits)  # fits int64


def parse_parquet(path: Path) -> Sheet:
    import pyarrow.parquet

    try:
        parquet = pyarrow.parquet.ParquetFile(io.BytesIO(read_bytes(path)))
        about = parquet.metadata
        stored = sum(about.row_group(group).total_byte_size for group in range(about.num_row_groups))
        require_room(path, max(stored, about.num_rows * about.num_columns))
        table = parquet.read()
        table.validate(full=True)
        frame = table.to_pandas(integer_object_nulls=True)
    except InputError:
        raise
    except Exception as error:  # damage to the metadata raises almost anything
        raise InputError(f"Cannot read {path}: it is damaged, or not Parquet ({error}).") from None
    frame = frame.reset_index([name for name in frame.index.names if name and name not in frame.columns])
    return Sheet(path, frame.rename(columns=str).set_axis(range(1, len(frame) + 1)), "row")


def parse_json(path: Path, text: str, wanted: Wanted) -> Sheet:
    lines = {number: line for number, line in enumerate(text.split("\n"), 1) if line.strip()}
    first = next(iter(lines.values()), "{}").strip()
    if len(lines) == 1 or not (first.startswith("{") and first.endswith("}")):
        rows = _rows(path, _decode(path, 1, text), wanted, may_be_columns=suffix(path) == ".json")
        unit, records = "row", dict(enumerate(rows, 1))
    else:
        unit, records = "line", {number: _decode(path, number, line) for number, line in lines.items()}
    for number, record in records.items():
        if not isinstance(record, dict):
            raise InputError(f"{path}, {unit} {number}: {abridged(record)} is not a JSON object, {{...}}.")
    shapes = {tuple(record): number for number, record in reversed(records.items())}
    _refuse_renamed_keys(f"{path}, {unit}", shapes, wanted)
    cells = pd.DataFrame(list(records.values()), index=list(records), dtype=object)
    return Sheet(path, _merge_spellings(cells), unit)


def _rows(path: Path, whole: Any, wanted: Wanted, *, may_be_columns: bool) -> list[Any]:
    """The records in one JSON value, in any of the forms that pandas writes."""
    if not isinstance(whole, dict):
        return whole if isinstance(whole, list) else [whole]
    values = list(whole.values())
    if values and all(isinstance(value, dict) for value in values):
        known = wanted.keys | {"id", "tags"}
        outer, inner = (len(known.intersection(map(name_key, keys))) for keys in (whole, values[0]))
        if not wanted.among(list(whole)) or inner > outer:  # the keys label rows
            return values
        if uneven := set().union(*values) - set(values[0]).intersection(*values):
            raise InputError(f"{path}: only some of the columns have the row {min(uneven)!r}.")
        return [{name: column[label] for name, column in whole.items()} for label in values[0]]
    if not wanted.among(list(whole)) and isinstance(rows := whole.get("data"), list):
        if isinstance(schema := whole.get("schema"), dict) and schema.get("primaryKey") == ["index"]:
            return [
                {"" if key == "index" else key: row[key] for key in row} if isinstance(row, dict) else row
                for row in rows
            ]
        names = [str(name) for name in whole["columns"]] if isinstance(whole.get("columns"), list) else []
        fit = [isinstance(row, list) and len(row) == len(names) for row in rows]
        return [dict(zip(names, row, strict=True)) for row in rows] if all(fit) else rows
    is_even = may_be_columns and all(
        isinstance(each, list) and len(each) == len(values[0]) for each in values
    )
    # Lists of single words are one document's tokens and tags, and any others are columns.
    if is_even and not all(isinstance(cell, str) and " " not in cell for each in values for cell in each):
        return [dict(zip(whole, row, strict=True)) for row in zip(*values, strict=True)]
    return [whole]


def _decode(path: Path, first_line: int, text: str) -> Any:
    try:
        return _JSON.decode(text.rstrip())
    except (ValueError, RecursionError) as error:
        line = first_line + getattr(error, "lineno", 1) - 1
        raise InputError(
            f"{path}, line {line}: {abridged(text.split('\n')[line - first_line])} is not valid JSON "
            f"({getattr(error, 'msg', error)}). Each line must hold one whole JSON object."
        ) from None


def _refuse_renamed_keys(place: str, shapes: dict[tuple[str, ...], int], wanted: Wanted) -> None:
    """A record may lack a key, but not have a key of its own in its place."""
    keys = {number: set(map(name_key, shape)) for shape, number in shapes.items()}
    for name in sorted(wanted.keys | {"tags"}):
        usual = set().union(*(held for held in keys.values() if name in held))
        for number, held in sorted(keys.items()):
            if usual and name not in held and (own := held - usual):
                raise InputError(
                    f"{place} {number} has {min(own)!r} but no {name!r}, unlike others. Rename the key, or "
                    f"give {name!r} as null."
                )


def _merge_spellings(cells: pd.DataFrame) -> pd.DataFrame:
    """Make one column of "Text" in some records and "text" in the others."""
    first_spelling: dict[str, str] = {}
    for name in list(cells.columns):
        first = first_spelling.setdefault(name_key(name), name)
        if first != name and not (cells[first].notna() & cells[name].notna()).any():
            cells[first] = cells[first].where(cells[first].notna(), cells.pop(name))
    return cells
