import signal
import subprocess
import sys

import psutil
import pytest

SCRIPT = """
import os, time
from kensan.validation.core.workers import local_workers
with local_workers(1) as pool:
    print(pool.submit(os.getpid).result(), flush=True)
    pool.submit(time.sleep, 600).result()
"""


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL])
def test_a_worker_ends_with_its_parent(ending):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([sys.executable, "-c", SCRIPT], **pipes) as parent:
        worker = psutil.Process(int(parent.stdout.readline()))
        parent.send_signal(ending)
        try:
            parent.communicate(timeout=60)  # The worker holds the pipe open for as long as it lives.
        except subprocess.TimeoutExpired:
            worker.kill()
            raise
