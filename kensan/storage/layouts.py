"""How a model's data was read, from the JSON in which it was saved."""

from typing import Any, get_args

from kensan.inputs.errors import InputError
from kensan.inputs.readers.corpora import CorpusLayout, TagColumn
from kensan.inputs.readers.dates import DateOrder
from kensan.inputs.readers.tables import Input, TableLayout
from kensan.inputs.readers.tokenizer import Tokenizer


def corpus_layout(saved: Any) -> CorpusLayout:
    tags = (TagColumn(_text(c["name"]), _text(c["separator"] or "") or None) for c in saved["tags"])
    tokenizer = _one_of(saved["tokenizer"], "own", *get_args(Tokenizer.__value__))
    first, *others = map(_text, saved["text"])
    return CorpusLayout((first, *others), tuple(tags), tokenizer, tuple(map(_text, saved["stop_words"])))


def table_layout(saved: Any) -> TableLayout:
    inputs = (
        Input(
            _text(column["name"]),
            _one_of(column["is_date"], None, True, False),
            _one_of(column["date_order"], None, *get_args(DateOrder.__value__)),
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
