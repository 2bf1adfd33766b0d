"""A lock for a store on a network disk, where SQLite's own locks cannot be trusted."""

import contextlib
import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path

lazy import psutil
lazy from filelock import SoftFileLock, Timeout

NETWORK = re.compile(r"nfs|cifs|smb|afs|afp|9p|ceph|lustre|gpfs|beegfs|gluster|panfs|weka|fuse")
LIFETIME = 120  # seconds, after which another machine's lock counts as abandoned


def is_shared(folder: Path) -> bool:
    """Returns whether other machines may be using the folder."""
    if os.environ.get("INSTAWARE_SHARED_HOME"):
        return True
    real = os.path.realpath(folder) + "/"
    above = [mount for mount in _mounts() if real.startswith(mount[0].rstrip("/") + "/")]
    return bool(above and NETWORK.match(max(above[::-1], key=lambda mount: len(mount[0]))[1]))


def _mounts() -> list[tuple[str, str]]:
    """Returns each mount point with its file system."""
    if sys.platform != "linux":
        return [(part.mountpoint, part.fstype) for part in psutil.disk_partitions(all=True)]
    rows = map(bytes.split, Path("/proc/self/mounts").read_bytes().splitlines())
    return [(os.fsdecode(row[1].replace(rb"\040", b" ")), os.fsdecode(row[2])) for row in rows]


@contextlib.contextmanager
def exclusively(path: Path, wait: float) -> Iterator[None]:
    """Holds a lock file, whose creation is atomic on network disks too."""
    try:
        with SoftFileLock(f"{path}.lock", wait, poll_interval=0.01, lifetime=LIFETIME):
            yield
    except Timeout:
        raise TimeoutError("the database is locked") from None
