"""A column of tags: lists, lists as programs write them out, or strings with a separator."""

import ast
import logging
import re
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from kensan.inputs.readers.sheets import Sheet, as_label, name_key

#: In the order in which they are tried, each with its kin in other scripts.
_SEPARATORS = "|｜;；؛,，、،\n"
_ITEM = r"""(?:"(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'|-?[0-9]++)"""
#: Around the items: JSON, Python's lists, tuples and sets, NumPy, R and PostgreSQL.
_WRITTEN_LIST = re.compile(
    rf"(?!\(\w+\)$)(?:c|list|array|set|frozenset)?[(\[{{]{{1,2}}\s*"
    rf"(?:(?:(?:np\.str_\(|u)?{_ITEM}(?:\)(?=.))?|nan|None|null)[,\s]*+)*+"
    r"(?:[)\]}]{1,2}|\],\s*dtype=object\))|character\(0\)",
    re.DOTALL,
)
_BARE_LIST = re.compile(r"\[[^\]\[]*\]|\{[^{}:]*\}")

_log = logging.getLogger(__name__)


def as_list(cell: Any) -> list[str] | None:
    """The items of a list, or of one that a program wrote out; None for any other cell."""
    if isinstance(cell, str) and _WRITTEN_LIST.fullmatch(cell := cell.strip()):
        with suppress(ValueError, SyntaxError):
            cell = [] if cell == "character(0)" else [_unquoted(item) for item in re.findall(_ITEM, cell)]
    return _labels(cell) if isinstance(cell, list | np.ndarray) else None


def refuse_nested(sheet: Sheet, cells: pd.Series) -> None:
    def is_nested(cell: Any) -> bool:
        items = cell if isinstance(cell, list | np.ndarray) else [cell]
        return not {dict, list, np.ndarray}.isdisjoint(map(type, items))

    if cells.dtype == object and len(nested := cells[cells.map(is_nested).astype(bool)]):
        raise sheet.complaint(nested, "is neither text nor a flat list.")


def read_tags(sheet: Sheet, cells: pd.Series, separator: str | None) -> tuple[list[list[str]], str | None]:
    """Each row's tags, and the separator."""
    refuse_nested(sheet, cells)
    lists = dict(zip(cells.index, map(as_list, cells.tolist()), strict=True))
    strings = cells[[items is None for items in lists.values()]].astype(object).map(as_label).astype(object)
    strings = strings[strings != ""]
    if not separator and len(strings):
        if len(broken := strings[strings.str.match(r"""(?:c?[(\[{]+)["'].*["'],?\s""")]):
            raise sheet.complaint(broken, "begins as a list, but is not a whole one.")
        bare = strings.str.fullmatch(_BARE_LIST)  # [a, b] is a list, and [a] among others like it
        for row, string in strings[bare & (bare.all() | strings.str.contains(","))].items():
            lists[row] = _labels(item.strip('" ') for item in re.findall(r'\s*"[^"]*"|[^,]+', string[1:-1]))
        strings = strings[[lists[row] is None for row in strings.index]]
        separator = _separator(sheet, strings)
    lists |= {
        row: _labels(string.split(separator) if separator else [string]) for row, string in strings.items()
    }
    return [items or [] for items in lists.values()], separator


def _separator(sheet: Sheet, strings: pd.Series) -> str | None:
    """The first that occurs, unless the cells without it look as if they used another."""
    everything = "".join(strings)
    found, *others = [mark for mark in _SEPARATORS if mark in everything] or [""]
    if found and others:
        with_it = strings.str.contains(found, regex=False)
        tags = {tag for string in strings[with_it] for tag in _labels(string.split(found))}
        split = re.compile(f"[{''.join(others)}]").split
        rivals = strings[~with_it & strings.map(lambda string: len(split(string)) > 1 and string not in tags)]
        known = rivals[[not tags.isdisjoint(_labels(split(string))) for string in rivals]]
        if len(doubtful := rivals if len(rivals) >= with_it.sum() else known):
            raise sheet.complaint(
                strings[with_it],
                f"has {found!r} between its tags, but {sheet.unit} {doubtful.index[0]} seems to have another "
                "separator. Use one throughout, or name it with --tag-separator.",
            )
    return found or None


def report_lookalikes(sheet: Sheet, tags: Iterable[str | int]) -> None:
    """They may be meant, as US and us may be, so they stay apart."""
    seen: dict[str, str | int] = {}
    for tag in tags:
        if (first := seen.setdefault(name_key(str(tag)).rstrip("."), tag)) != tag:
            _log.warning(
                "%s: tags that are spelled differently, as %r and %r are, stay apart.", sheet.path, first, tag
            )
            return


def _unquoted(item: str) -> str:
    if "\\" not in item:
        return item[1:-1] if item[0] in "'\"" else item
    # JSON writes a character beyond the basic plane as two escapes, and may escape a slash.
    return ast.literal_eval(item.replace("\\/", "/")).encode("utf-16", "surrogatepass").decode("utf-16")


def _labels(items: Iterable[Any]) -> list[str]:
    return [label for label in map(as_label, items) if label]
