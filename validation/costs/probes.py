"""Exact counts of a running process's function calls, by Linux uprobes."""

from __future__ import annotations

import ctypes
import os
import platform
import re
import struct
import subprocess
import time
from collections import Counter
from collections.abc import Iterable
from contextlib import ExitStack
from functools import cache
from pathlib import Path

PERF_EVENT_OPEN = {"x86_64": 298, "aarch64": 241}
UPROBE_TYPE = Path("/sys/bus/event_source/devices/uprobe/type")
ATTR_BYTES = 112
# The compiler's specialised copies of a function are entry points too; `.part` and `.cold` are not.
ENTRY_POINT = re.compile(r"^(\w+) [tT] (\w+)(?:\.(?:isra|constprop)\.\d+)*$", re.M)


@cache
def entry_points(program: Path) -> list[tuple[str, int]]:
    """Each function's name and offset in the file."""
    headers = subprocess.check_output(["readelf", "-lW", program], text=True)
    code = next(row.split() for row in headers.splitlines() if "LOAD" in row and "R E" in row)
    shift = int(code[1], 16) - int(code[2], 16)
    symbols = subprocess.check_output(["nm", program], text=True)
    return [(name, int(address, 16) + shift) for address, name in ENTRY_POINT.findall(symbols)]


def open_counter(program: Path, offset: int, pid: int) -> int:
    path = ctypes.create_string_buffer(bytes(program))
    attr = ctypes.create_string_buffer(ATTR_BYTES)  # struct perf_event_attr
    struct.pack_into("II", attr, 0, int(UPROBE_TYPE.read_text()), ATTR_BYTES)
    struct.pack_into("QQ", attr, 56, ctypes.addressof(path), offset)
    libc = ctypes.CDLL(None, use_errno=True)
    counter = int(libc.syscall(PERF_EVENT_OPEN[platform.machine()], attr, pid, -1, -1, 0))
    if counter < 0:
        raise OSError(ctypes.get_errno(), f"cannot set a uprobe: {os.strerror(ctypes.get_errno())}")
    return counter


def count_calls(program: Path, pid: int, functions: Iterable[str], seconds: float) -> Counter[str]:
    """Calls that `pid` makes during `seconds`. A function that the build lacks counts 0."""
    wanted = set(functions)
    with ExitStack() as cleanup:
        counters = []
        for name, offset in entry_points(program):
            if name in wanted:
                counters.append((name, open_counter(program, offset, pid)))
                cleanup.callback(os.close, counters[-1][1])

        def read() -> Counter[str]:
            calls: Counter[str] = Counter()
            for name, counter in counters:
                calls[name] += struct.unpack("Q", os.read(counter, 8))[0]
            return calls

        before = read()
        time.sleep(seconds)
        return read() - before
