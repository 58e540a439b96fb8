import numpy as np
import pytest

from kensan import InputError, kernels
from kensan.fast import GaussianProcess
from kensan.inputs import memory

MIB = 2**20
VERSION_2 = {
    "jobs/memory.max": 200 * MIB,
    "jobs/memory.current": 150 * MIB,
    "jobs/memory.stat": f"anon 5\nactive_file {10 * MIB}\ninactive_file {20 * MIB}",
    "jobs/7/memory.max": "max",
    "jobs/7/memory.current": MIB,
}
# Docker mounts the container's own group at the root, whatever its path on the host.
VERSION_1 = {
    "memory/memory.limit_in_bytes": 200 * MIB,
    "memory/memory.usage_in_bytes": 150 * MIB,
    "memory/memory.stat": f"inactive_file 0\ntotal_inactive_file {30 * MIB}",
}


@pytest.mark.parametrize(
    ("own", "files"), [("0::/jobs/7", VERSION_2), ("5:cpu:/\n4:memory:/docker/abc\n0::/", VERSION_1)]
)
def test_a_containers_limit_is_seen(own, files, tmp_path, monkeypatch):
    for name, content in {"own": own, **files}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{content}\n")
    monkeypatch.setattr(memory, "_OWN_GROUPS", tmp_path / "own")
    monkeypatch.setattr(memory, "_GROUPS", tmp_path)
    assert memory.available_bytes() == 80 * MIB
    with pytest.raises(InputError, match=r"needs 0\.2 GiB of memory, and 0\.1 are free"):
        GaussianProcess(kernels.RBF()).condition(np.arange(5000), np.zeros(5000))
