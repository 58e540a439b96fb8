"""Small data that ships with the package."""

from pathlib import Path

#: Carbon dioxide at Mauna Loa in parts per million, 1958 to 2001. The columns are ``month``, ``year`` (the
#: month's start as a decimal year) and ``co2_ppm``. These are monthly means of the weekly series in
#: statsmodels, by C. D. Keeling and T. P. Whorf of the Scripps Institution of Oceanography. Public domain.
CO2 = Path(__file__).with_name("co2.csv")
