"""Reading and tokenising a corpus, against scikit-learn's CountVectorizer; and large tables, against pandas.

Run as ``KENSAN_DATA=FOLDER python benchmarks/reading.py``. Without the folder, it reads only the tables.
Times are medians of interleaved repeats: on the clock, and on the processor over all threads.
"""

import gzip
import json
import logging
import os
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import CountVectorizer

from kensan import read_corpus, read_table

REPEATS, ROWS = 3, 1_000_000


def count_vectorize(path: Path) -> object:
    """The same job, less the tags: stop words and rare words left out."""
    with gzip.open(path, "rt", encoding="utf-8") as lines:
        texts = [json.loads(line)["text"] for line in lines]
    return CountVectorizer(stop_words="english", min_df=5).fit_transform(texts)


def compare(title: str, peer: str, ours: Callable[[], object], theirs: Callable[[], object]) -> None:
    def timed(run: Callable[[], object]) -> tuple[float, float]:
        clock, processor = time.perf_counter(), time.process_time()
        run()
        return time.perf_counter() - clock, time.process_time() - processor

    own, other = np.median([(timed(ours), timed(theirs)) for _ in range(REPEATS)], axis=0)
    clock, processor = own / other
    print(f"{title}: Kensan {own[0]:.2f} s, {peer} {other[0]:.2f} s; {clock:.2f}x ({processor:.2f}x of CPU)")


def tables() -> Iterator[tuple[str, pd.DataFrame, dict[str, Any], dict[str, Any]]]:
    """Each with its dialect, and with what pandas must be told to get the same values."""
    rng = np.random.default_rng(0)
    floats = pd.DataFrame(rng.normal(size=(ROWS, 9)), columns=[*"abcdefgh", "y"])
    short = (100 * floats[["a", "b", "y"]]).round(2)
    sales = short.assign(
        id=np.arange(ROWS),
        shop=rng.choice(["North", "South, old", "Quay"], ROWS),
        time=pd.date_range("2020-01-01", periods=ROWS, freq="min"),
    )
    yield "9 columns of 17 digits", floats, {}, {}
    yield "3 short columns", short, {}, {}
    yield "semicolons and decimal commas", short, {"sep": ";", "decimal": ","}, {}
    yield "ids, quoted text and times", sales, {}, {"parse_dates": ["time"]}


def main() -> None:
    logging.disable()
    if data := os.environ.get("KENSAN_DATA"):
        for path in sorted(Path(data, "corpora").glob("*.jsonl.gz")):
            compare(path.name, "scikit-learn", partial(read_corpus, path), partial(count_vectorize, path))
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        for title, frame, dialect, told in tables():
            frame.to_csv(path, index=False, **dialect)
            ours, theirs = partial(read_table, path, "y"), partial(pd.read_csv, path, **dialect, **told)
            compare(f"{ROWS:,} rows, {title}", "pandas", ours, theirs)


if __name__ == "__main__":
    main()
