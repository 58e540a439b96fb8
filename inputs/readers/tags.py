"""A column of tags: lists, lists written out as text, or strings with a separator."""

import ast
import re
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from kensan.inputs.readers.sheets import clean

_ITEM = r"""(?:"(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'|-?[0-9]++)"""
_WRITTEN_LIST = re.compile(rf"\s*\[\s*(?:{_ITEM}[,\s]*+)*+\]\s*")


def as_label(cell: Any) -> str:
    """A cell as text: empty if it is missing, and 1990 for 1990.0."""
    if isinstance(cell, bytes):
        cell = cell.decode(errors="replace")
    if not isinstance(cell, str) and pd.isna(cell) is True:
        return ""
    return clean(str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell))


def as_list(cell: Any) -> list[str] | None:
    """The items of a list, or of one written out by JSON, Python or NumPy; None for any other cell."""
    if isinstance(cell, str) and _WRITTEN_LIST.fullmatch(cell):
        with suppress(ValueError, SyntaxError):
            cell = [_unquoted(item) for item in re.findall(_ITEM, cell)]
    return _labels(cell) if isinstance(cell, list | np.ndarray) else None


def read_tags(cells: pd.Series, separator: str | None) -> tuple[list[list[str]], str | None]:
    """Each row's tags, and the separator: by default the first of ``|``, ``;`` and ``,`` that occurs."""
    lists = [as_list(cell) for cell in cells]
    strings = [as_label(cell) for cell, items in zip(cells, lists, strict=True) if items is None]
    separator = separator or next((mark for mark in "|;," if any(mark in string for string in strings)), None)
    split = (_labels(string.split(separator) if separator else [string]) for string in strings)
    return [next(split) if items is None else items for items in lists], separator


def _unquoted(item: str) -> str:
    if "\\" not in item:
        return item[1:-1] if item[0] in "'\"" else item
    # JSON writes a character beyond the basic plane as two escapes, and may escape a slash.
    return ast.literal_eval(item.replace("\\/", "/")).encode("utf-16", "surrogatepass").decode("utf-16")


def _labels(items: Iterable[Any]) -> list[str]:
    return [label for label in map(as_label, items) if label]
