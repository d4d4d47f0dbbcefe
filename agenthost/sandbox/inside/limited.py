"""Becomes a program, under limits that it and its children cannot raise.

Arguments: memory in MiB, processes, file size in MiB, and the program with its own arguments.
"""

import os
import re
import resource
import signal
import sys
from contextlib import suppress

MIB = 2**20


def main(memory: str, processes: str, file_size: str, *program: str) -> None:
    # Not the address space, of which Node, Go and Java reserve far more than they use.
    _lower(resource.RLIMIT_DATA, int(memory) * MIB)
    _lower(resource.RLIMIT_FSIZE, int(file_size) * MIB)
    _lower(resource.RLIMIT_CORE, 0)
    if _counts_this_sandbox_alone():
        _lower(resource.RLIMIT_NPROC, int(processes))
    _volunteer_for_oom_killer()
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    os.execv(program[0], program)


def _lower(limit: int, wanted: int) -> None:
    _, ceiling = resource.getrlimit(limit)
    value = wanted if ceiling == resource.RLIM_INFINITY else min(wanted, ceiling)
    resource.setrlimit(limit, (value, value))


def _counts_this_sandbox_alone() -> bool:
    """An older Linux counts every thread of the pod's user, so on a busy machine no command could start."""
    return list(map(int, re.findall(r"\d+", os.uname().release)[:2])) >= [5, 14]


def _volunteer_for_oom_killer() -> None:
    """Many processes can together take more than one may. The kernel should then end them, and not the pod."""
    with suppress(OSError):  # some container runtimes have no such file
        os.write(os.open("/proc/self/oom_score_adj", os.O_WRONLY), b"1000")


if __name__ == "__main__":
    main(*sys.argv[1:])
