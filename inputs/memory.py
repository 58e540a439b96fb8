"""How much memory is free, on the machine and within a container's limit."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

_OWN_GROUPS, _GROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
#: For versions 2 and 1 of Linux's control groups: the folder, limit, use and prefix of statistics.
_VERSIONS = {
    "": ("", "memory.max", "memory.current", ""),
    "memory": ("memory", "memory.limit_in_bytes", "memory.usage_in_bytes", "total_"),
}


def available_bytes() -> int:
    return max(0, min([psutil.virtual_memory().available, *_room_in_groups()]))


def _room_in_groups() -> Iterator[int]:
    """Under each limit on this process's control group or one above it. Cached files make way on demand."""
    for line in _OWN_GROUPS.read_text().splitlines() if _OWN_GROUPS.exists() else ():
        _, controllers, group = line.split(":", 2)
        if controllers in _VERSIONS:
            root, limit, used, prefix = _VERSIONS[controllers]
            for path in (own := Path(group.lstrip("/")), *own.parents):
                folder = _GROUPS / root / path
                with suppress(OSError, ValueError):  # the group is out of sight, or its limit is "max"
                    room = int((folder / limit).read_text()) - int((folder / used).read_text())
                    statistics = dict(map(str.split, (folder / "memory.stat").read_text().splitlines()))
                    cached = (statistics.get(f"{prefix}{age}_file", 0) for age in ("active", "inactive"))
                    yield room + sum(map(int, cached))
