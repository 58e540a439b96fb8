import io

import numpy as np
import pandas as pd
import pytest

from kensan.cli.outputs import to_csv


def test_a_plain_table_is_written_without_quotes():
    frame = pd.DataFrame(
        {"id": ["a", None], "day": pd.to_datetime(["2024-01-31", None]), "n": [3, 4], "x": [0.5, np.nan]}
    )
    assert to_csv(frame) == "id,day,n,x\na,2024-01-31,3,0.5\n,,4,\n"


@pytest.mark.parametrize("text", ["a,b", 'say "hi"', "two\nlines", "日本語"])
def test_text_and_every_digit_come_back(text):
    numbers = np.random.default_rng(0).lognormal(0, 50, 100)
    frame = pd.DataFrame({text: text, "x": numbers})
    read = pd.read_csv(io.StringIO(to_csv(frame)))
    assert read.to_dict("list") == frame.to_dict("list")
