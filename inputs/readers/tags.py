"""A column of tags: lists, lists as programs write them out, or strings with a separator."""

import ast
import logging
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from kensan.inputs.corpus import Tokens
from kensan.inputs.readers.layouts import TagColumn
from kensan.inputs.readers.sheets import Sheet, as_label, name_key

#: In the order in which they are tried, each with its kin in other scripts.
_KIN = ("|｜", ";；؛፤", ",，、､،፣", "\n", "\t")
_SEPARATORS = "".join(_KIN)
_ITEM = r"""(?:"(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'|-?[0-9]++)"""
#: Around the items: JSON, Python's lists, tuples and sets, NumPy, R, Julia and PostgreSQL.
_WRITTEN_LIST = re.compile(
    rf"(?!\(\w+\)$)(?:c|list|array|set|frozenset|String|Any)?[(\[{{]{{1,2}}\s*"
    rf"(?:(?:(?:np\.str_\(|u)?{_ITEM}(?:\)(?=.))?|nan|None|null)[,\s]*+)*+"
    r"(?:[)\]}]{1,2}|\],\s*dtype=object\))|character\(0\)",
    re.DOTALL,
)
#: Lists whose items need no quotation marks, or that need no brackets, each with the pattern of an item.
_LOOSE_LISTS = {
    r"\[([^\]\[]*)\]|\{([^{}:]*)\}|(?:List|Set|Vector|\w*Array\w*)?\(([^()]*)\)": r'\s*"([^"]*)"|([^,;]+)',
    r"((?:<[^<>]+>)+)": r"<([^<>]+)>()",
    r"(#[^\s#,;|]+(?: +#[^\s#,;|]+)*)": r"(\S+)()",
    r"""("[^"]*"(?:[,;] *"[^"]*")*|'[^']*'(?:[,;] *'[^']*')*)""": r"""'([^']*)'|"([^"]*)["]""",
}

_log = logging.getLogger(__name__)


def as_list(cell: Any) -> list[str] | None:
    """The items of a list, or of one that a program wrote out; None for any other cell."""
    if isinstance(cell, str) and _WRITTEN_LIST.fullmatch(cell := cell.strip()):
        with suppress(ValueError, SyntaxError):
            cell = [] if cell == "character(0)" else [_unquoted(item) for item in re.findall(_ITEM, cell)]
    return _labels(cell) if isinstance(cell, list | np.ndarray) else None


def refuse_nested(sheet: Sheet, cells: pd.Series) -> pd.Series:
    def is_nested(cell: Any) -> bool:
        items = cell if isinstance(cell, list | np.ndarray) else [cell]
        return not {dict, list, np.ndarray}.isdisjoint(map(type, items))

    if cells.dtype == object and len(nested := cells[cells.map(is_nested).astype(bool)]):
        raise sheet.complaint(nested, "is neither text nor a flat list.")
    return cells


def read_tags(
    sheet: Sheet, columns: Sequence[TagColumn], names: Sequence[str]
) -> tuple[Tokens, tuple[TagColumn, ...]]:
    """The ``columns``, which this file calls ``names``. With several, a tag is known by its column too."""
    documents: list[list[str]] = [[] for _ in range(len(sheet.cells))]
    as_read = []
    for column, name in zip(columns, names, strict=False):
        lists, separator = _lists(sheet, refuse_nested(sheet, sheet.column(name, "--tags")), column.separator)
        as_read.append(TagColumn(column.name, separator))
        label = f"{as_label(column.name)}: " if len(columns) > 1 else ""
        for document, tags in zip(documents, lists, strict=True):
            document += [label + tag for tag in tags]
    tokens, seen = Tokens.from_tokens(documents), dict[str, str]()
    for tag in map(str, tokens.vocabulary):
        if (
            first := seen.setdefault(name_key(tag).removesuffix(".0").rstrip("."), tag)
        ) != tag:  # US and us may be meant
            _log.warning("%s: tags such as %r and %r stay apart.", sheet.path, first, tag)
            break
    return tokens, tuple(as_read)


def _lists(sheet: Sheet, cells: pd.Series, separator: str | None) -> tuple[list[list[str]], str | None]:
    """Each row's tags, and the separator."""
    lists = dict(zip(cells.index, map(as_list, cells.tolist()), strict=True))
    strings = cells[[items is None for items in lists.values()]].astype(object).map(as_label).astype(object)
    strings = strings[strings != ""]
    if not separator and len(strings):
        if len(broken := strings[strings.str.match(r"""(?:c?[(\[{]+)["'].*["'],?\s""")]):
            raise sheet.complaint(broken, "begins as a list, but is not a whole one.")
        for pattern, item in _LOOSE_LISTS.items():
            matches = {row: match for row, s in strings.items() if (match := re.fullmatch(pattern, s))}
            found = {
                row: _labels(map("".join, re.findall(item, "".join(match.groups("")))))
                for row, match in matches.items()
            }
            # [a, b] is a list, and so is [a] among others like it.
            if any(len(items) > 1 for items in found.values()) or all(s[0] in "[{" for s in strings):
                lists |= found
                strings = strings.drop(list(found))
        strings = strings.str.strip(_SEPARATORS)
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
        kin = next(set(marks) for marks in _KIN if found in marks)
        known = rivals[[bool(tags & set(_labels(split(string))) or kin & set(string)) for string in rivals]]
        if len(doubtful := rivals if len(rivals) >= with_it.sum() else known):
            raise sheet.complaint(
                strings[with_it],
                f"has {found!r} between its tags, but {sheet.unit} {doubtful.index[0]} seems to have another "
                "separator. Use one throughout, or name it with --tag-separator.",
            )
    return found or None


def _unquoted(item: str) -> str:
    if "\\" not in item:
        return item[1:-1] if item[0] in "'\"" else item
    # JSON writes a character beyond the basic plane as two escapes, and may escape a slash.
    return ast.literal_eval(item.replace("\\/", "/")).encode("utf-16", "surrogatepass").decode("utf-16")


def _labels(items: Iterable[Any]) -> list[str]:
    return [label for label in map(as_label, items) if label]
