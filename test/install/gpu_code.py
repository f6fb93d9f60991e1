"""Check that an engine has code for every card from compute capability 7.5 up.

python gpu_code.py NVCC CUOBJDUMP ENGINE
"""

from __future__ import annotations

import re
import subprocess
import sys
from pathlib import Path

OLDEST_CARD = 75
FUTURE_CARD = 990
# Data-centre and desktop cards, which should not wait for the driver to compile PTX.
COMMON_CARDS = {75, 80, 86, 89, 90, 100, 103, 120}
SOURCES = list((Path(__file__).parents[2] / "kernels" / "cuda").glob("*.cu"))


def architectures(*command: str) -> list[int]:
    listing = subprocess.check_output(command, text=True)
    return [int(number) for number in re.findall(r"sm_(\d+)", listing)]


def in_every_source(images: list[int]) -> set[int]:
    return {arch for arch in images if images.count(arch) >= len(SOURCES)}


def main(nvcc: str, cuobjdump: str, engine: str) -> None:
    cards = {card for card in architectures(nvcc, "--list-gpu-code") if card >= OLDEST_CARD}
    machine_code = in_every_source(architectures(cuobjdump, "--list-elf", engine))
    ptx = in_every_source(architectures(cuobjdump, "--list-ptx", engine))
    for card in sorted({OLDEST_CARD, *cards, FUTURE_CARD}):
        # Machine code runs on later cards of its own major version, and PTX on any later card.
        if card in COMMON_CARDS:
            usable = [arch for arch in machine_code if arch <= card and arch // 10 == card // 10]
        else:
            usable = [arch for arch in ptx if arch <= card]
        if not usable:
            sys.exit(f"{engine} has no code for compute capability {card / 10}")
    print(f"Machine code for {sorted(machine_code)} and PTX for {sorted(ptx)} serve all cards")


if __name__ == "__main__":
    main(*sys.argv[1:])
