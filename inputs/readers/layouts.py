"""How a model's data was read. A saved model keeps this, so that new files are read alike."""

from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

type DateOrder = Literal["dmy", "mdy", "ymd"]
type DecimalMark = Literal["point", "comma"]
type Tokenizer = Literal["words", "japanese", "spaces"]

#: Which rules split text into words. Under 1, an apostrophe ends a word, and a URL is words.
WORD_RULES = 2


@dataclass(frozen=True)
class Input:
    """A column of x. A date is in seconds since 1970; if ``is_date`` is None, the file decides."""

    name: str
    is_date: bool | None = None
    #: How 01/02/2024 was read.
    date_order: DateOrder | None = None
    decimal: DecimalMark | None = None
    #: Whether the other mark stood between thousands.
    thousands: bool = False

    def labelled(self, values: NDArray[np.float64]) -> NDArray[Any]:
        """The values as the user knows them: times if this is a date, else themselves."""
        return np.round(values * 1e6).astype("datetime64[us]") if self.is_date else values


@dataclass(frozen=True)
class TableLayout:
    inputs: tuple[Input, ...]
    target: str


@dataclass(frozen=True)
class TagColumn:
    name: str
    separator: str | None = None


@dataclass(frozen=True)
class CorpusLayout:
    """A ``tokenizer`` of "own" means lists, counts or the user's function, which a file cannot keep."""

    text: tuple[str, ...] = ("text",)
    tags: tuple[TagColumn, ...] = (TagColumn("tags"),)
    tokenizer: Tokenizer | Literal["own"] = "own"
    stop_words: tuple[str, ...] = field(default=(), repr=False)
    word_rules: int = WORD_RULES
