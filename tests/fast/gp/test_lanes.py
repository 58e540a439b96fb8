import os
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.thorough
def test_the_compiled_code_is_right_without_wide_vectors(tmp_path):
    tests = [Path(__file__).with_name(f"test_{name}.py") for name in ("elementary", "cholesky", "covariance")]
    environment = os.environ | {"NUMBA_CPU_NAME": "generic", "NUMBA_CACHE_DIR": str(tmp_path)}
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", *tests]
    run = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout
