import os
from pathlib import Path

import pytest
from hypothesis import settings

# The tests run in a process for each core, whose BLAS threads would only fight.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--thorough", action="store_true", help="also run the slow tests")


def pytest_collection_modifyitems(config, items):
    if not config.getoption("--thorough"):
        config.hook.pytest_deselected(items=[item for item in items if item.get_closest_marker("thorough")])
        items[:] = [item for item in items if not item.get_closest_marker("thorough")]


@pytest.fixture(scope="session")
def real_data():
    if "KENSAN_DATA" not in os.environ:
        pytest.skip("set KENSAN_DATA to the folder of real corpora and tables")
    return Path(os.environ["KENSAN_DATA"])
