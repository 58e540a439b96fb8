import subprocess
import sys

CALLER = """
from numba import njit
from callee import value
from kensan.fast.compiled.caching import cached

@cached
@njit
def call():
    return value()

print(call(), len(call.stats.cache_hits))
"""


def test_compiled_code_is_reused_until_a_function_that_it_calls_changes(tmp_path):
    def run(value):
        (tmp_path / "callee.py").write_text(f"import numba\nvalue = numba.njit(lambda: {value})")
        return subprocess.check_output([sys.executable, "-B", "caller.py"], cwd=tmp_path, text=True).split()

    (tmp_path / "caller.py").write_text(CALLER)
    assert [run(1), run(1), run(2)] == [["1", "0"], ["1", "1"], ["2", "0"]]
