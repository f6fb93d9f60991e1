"""What this machine has."""

import os
import platform
import re
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

CORES = len(os.sched_getaffinity(0))
MEMORY = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")


def processor() -> str:
    model = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return model[1] if model else platform.machine()


def on_all_cores(function: Callable[..., object], *arguments: Iterable[Any]) -> None:
    """Like map(), in threads. Each call starts as soon as its arguments are yielded."""
    with ThreadPoolExecutor(CORES) as pool:
        list(pool.map(function, *arguments))
