"""Joins two new TAP devices, and holds each frame for a time: delay_line.py NAME NAME MILLISECONDS.

tools/check-hosts uses it, since many kernels lack netem.
"""
import collections
import fcntl
import os
import select
import struct
import sys
import time

TUNSETIFF, IFF_TAP, IFF_NO_PI = 0x400454CA, 0x0002, 0x1000
LARGEST_FRAME = 1 << 16


def open_tap(name: str) -> int:
    tap = os.open("/dev/net/tun", os.O_RDWR)
    fcntl.ioctl(tap, TUNSETIFF, struct.pack("16sH22x", name.encode(), IFF_TAP | IFF_NO_PI))
    return tap


def relay(one: int, other: int, seconds: float) -> None:
    held: collections.deque[tuple[float, int, bytes]] = collections.deque()
    while True:
        wait = max(held[0][0] - time.monotonic(), 0) if held else None
        for tap in select.select([one, other], [], [], wait)[0]:
            held.append((time.monotonic() + seconds, other if tap == one else one, os.read(tap, LARGEST_FRAME)))
        while held and held[0][0] <= time.monotonic():
            _, tap, frame = held.popleft()
            try:
                os.write(tap, frame)
            except OSError:  # a link that is not up yet loses its frames
                pass


if __name__ == "__main__":
    relay(open_tap(sys.argv[1]), open_tap(sys.argv[2]), float(sys.argv[3]) / 1000)
