"""Reading and tokenising a corpus, against scikit-learn's CountVectorizer; and reading a large table.

Run as ``KENSAN_DATA=FOLDER python benchmarks/reading.py``. Times are medians of interleaved repeats.
"""

import gzip
import json
import os
import statistics
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import CountVectorizer

from kensan import read_corpus, read_table

REPEATS = 3


def count_vectorize(path: Path) -> object:
    """The same job, less the tags: stop words and rare words left out."""
    with gzip.open(path, "rt", encoding="utf-8") as lines:
        texts = [json.loads(line)["text"] for line in lines]
    return CountVectorizer(stop_words="english", min_df=5).fit_transform(texts)


def compare(title: str, contenders: dict[str, Callable[[], object]]) -> None:
    seconds: dict[str, list[float]] = {name: [] for name in contenders}
    for _ in range(REPEATS):
        for name, run in contenders.items():
            start = time.perf_counter()
            run()
            seconds[name].append(time.perf_counter() - start)
    print(f"{title}: " + ", ".join(f"{name} {statistics.median(s):.2f} s" for name, s in seconds.items()))


def main() -> None:
    for path in sorted(Path(os.environ["KENSAN_DATA"], "corpora").glob("*.jsonl.gz")):
        compare(
            path.name, {"Kensan": partial(read_corpus, path), "scikit-learn": partial(count_vectorize, path)}
        )
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        values = np.random.default_rng(0).normal(size=(200_000, 9))
        pd.DataFrame(values, columns=[*"abcdefgh", "y"]).to_csv(path, index=False)
        compare(
            "200,000 x 9 CSV",
            {"Kensan": partial(read_table, path, "y"), "pandas": partial(pd.read_csv, path)},
        )


if __name__ == "__main__":
    main()
