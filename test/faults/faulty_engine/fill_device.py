"""Take all of the GPU's memory, and any that becomes free, until standard input closes."""

import ctypes
import select
import sys

driver = ctypes.CDLL("libcuda.so.1")
context, address = ctypes.c_void_p(), ctypes.c_uint64()
assert driver.cuInit(0) == 0
assert driver.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0) == 0
assert driver.cuCtxSetCurrent(context) == 0


def fill() -> None:
    for bits in range(36, 20, -1):
        while driver.cuMemAlloc_v2(ctypes.byref(address), ctypes.c_size_t(1 << bits)) == 0:
            continue


fill()
print("full", flush=True)
while not select.select([sys.stdin], [], [], 0.02)[0]:
    fill()
