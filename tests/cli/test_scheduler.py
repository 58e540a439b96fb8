"""A real scheduler and two worker processes, all on loopback."""

import json
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import numpy as np
import psutil
import pytest
from distributed import Client
from typer.testing import CliRunner

import kensan
from kensan.cli import scheduler
from kensan.cli.app import app
from kensan.fast import JointTopicModel
from kensan.validation.power import study as power

LOOPBACK = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"


@pytest.fixture
def cluster(tmp_path):
    """A client of the scheduler, and the workers' processes by name."""
    with ExitStack() as stack:

        def start(*arguments):
            process = subprocess.Popen([sys.executable, "-m", "dask", *arguments, *LOOPBACK], cwd=tmp_path)
            stack.enter_context(process)
            stack.callback(process.kill)
            return process

        file = "--scheduler-file", str(tmp_path / "scheduler.json")
        head = start("scheduler", "--port", "0", *file)
        workers = {
            name: start("worker", "--name", name, "--nthreads", "1", "--no-nanny", *file) for name in "ab"
        }
        while head.poll() is None and not (tmp_path / "scheduler.json").exists():
            time.sleep(0.05)
        assert head.poll() is None
        client = stack.enter_context(Client(scheduler_file=file[1], set_as_default=False))
        client.wait_for_workers(2, timeout=300)
        for process in head, *workers.values():
            assert {c.laddr.ip for c in psutil.Process(process.pid).net_connections()} == {"127.0.0.1"}
        yield client, workers


def run_and_lose_a_worker(cluster, *arguments):
    """Kills the first worker that is seen with a task."""
    client, workers = cluster
    names = {address: worker["name"] for address, worker in client.scheduler_info()["workers"].items()}
    with ThreadPoolExecutor(1) as thread:
        run = thread.submit(CliRunner().invoke, app, [*arguments, "--scheduler", client.scheduler.address])
        while not (busy := [address for address, tasks in client.processing().items() if tasks]):
            assert not run.done(), run.result().output
            time.sleep(0.02)
        workers[names[busy[0]]].kill()
        assert not run.done()
    assert len(client.nthreads()) == 1
    return run.result()


def test_chains_give_the_same_draws_though_a_worker_dies(cluster, tmp_path):
    path, saved = tmp_path / "news.jsonl", tmp_path / "model.nc"
    rng = np.random.default_rng(0)
    documents = [{"text": rng.integers(50, size=40).tolist(), "tags": [d % 3]} for d in range(30)]
    path.write_text("\n".join(map(json.dumps, documents)))
    here = JointTopicModel(3).fit(kensan.read_corpus(path), 60, chains=4, seed=7)

    options = "--topics", "3", "--sweeps", "60", "--chains", "4", "--seed", "7", "--save", str(saved)
    run = run_and_lose_a_worker(cluster, "fit", "topics", str(path), *options)
    assert run.exit_code == 0, run.output
    np.testing.assert_equal(kensan.load(saved).to_arrays(), here.to_arrays())


@pytest.mark.thorough
def test_the_power_study_gives_the_same_tables_though_a_worker_dies(cluster, monkeypatch):
    whole_plan = power._plan
    monkeypatch.setattr(power, "_plan", lambda *arguments: [batch[:2] for batch in whole_plan(*arguments)])
    study = "power", "jtm", "--seeds", "2", "--control-runs", "2", "--no-thorough"
    there, here = run_and_lose_a_worker(cluster, *study), CliRunner().invoke(app, study)
    assert there.exit_code == 0, there.output
    assert there.stdout == here.stdout


def test_no_address_means_this_machine():
    with scheduler.connect(None) as executor:
        assert executor is None


def test_an_absent_scheduler_or_extra_is_named(monkeypatch):
    monkeypatch.setattr(scheduler, "WAIT_SECONDS", 0.2)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{deaf.getsockname()[1]}"
        with (
            pytest.raises(kensan.InputError, match="Cannot reach a Dask scheduler"),
            scheduler.connect(address),
        ):
            pass
        monkeypatch.setitem(sys.modules, "distributed", None)
        with pytest.raises(kensan.InputError, match=r"\[dask\]"), scheduler.connect(address):
            pass
