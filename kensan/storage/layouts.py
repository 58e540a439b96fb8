"""How a model's data was read, from the JSON in which it was saved."""

from typing import Any, get_args

from kensan.inputs.errors import InputError
from kensan.inputs.readers.layouts import (
    WORD_RULES,
    CorpusLayout,
    DateOrder,
    DecimalMark,
    Input,
    TableLayout,
    TagColumn,
    Tokenizer,
)


def from_version_1(saved: Any) -> Any:
    """Version 1 had the first rules for words, and did not keep how numbers were written."""
    if "inputs" in saved:
        return saved | {
            "inputs": [column | {"decimal": None, "thousands": False} for column in saved["inputs"]]
        }
    return saved | {"word_rules": 1}


def corpus_layout(saved: Any) -> CorpusLayout:
    tags = (TagColumn(_text(c["name"]), _text(c["separator"] or "") or None) for c in saved["tags"])
    tokenizer = _one_of(saved["tokenizer"], "own", *get_args(Tokenizer.__value__))
    first, *others = map(_text, saved["text"])
    stop_words, word_rules = map(_text, saved["stop_words"]), _one_of(saved["word_rules"], 1, WORD_RULES)
    return CorpusLayout((first, *others), tuple(tags), tokenizer, tuple(stop_words), word_rules)


def table_layout(saved: Any) -> TableLayout:
    inputs = (
        Input(
            _text(column["name"]),
            _one_of(column["is_date"], None, True, False),
            _one_of(column["date_order"], None, *get_args(DateOrder.__value__)),
            _one_of(column["decimal"], None, *get_args(DecimalMark.__value__)),
            _one_of(column["thousands"], True, False),
        )
        for column in saved["inputs"]
    )
    return TableLayout(tuple(inputs), _text(saved["target"]))


def _text(value: object) -> str:
    if not isinstance(value, str):
        raise InputError(f"its layout has {value!r:.40} in place of text")
    return value


def _one_of(value: Any, *allowed: object) -> Any:
    if value not in allowed:
        raise InputError(f"its layout has {value!r:.40} in place of one of {allowed}")
    return value
