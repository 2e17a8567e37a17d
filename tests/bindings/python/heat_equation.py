"""A Program for the tests, and the same in plain NumPy."""

import numpy as np

HEAT = """
field u, next: f64[2D]
symbol alpha = 0.125
fill_ghosts(u, Periodic{})
next() = u() + alpha * (u(1, 0) + u(-1, 0) + u(0, 1) + u(0, -1) - 4 * u())
swap_buffers(u, next)
"""

# With whole numbers and a few steps no operation rounds, so every order of them gives the same bits.
START = np.random.default_rng(7).integers(0, 100, (10, 13)).astype(float)


def stepped(u: np.ndarray, steps: int) -> np.ndarray:
    for _ in range(steps):
        u = u + 0.125 * (sum(np.roll(u, shift, axis) for shift in (1, -1) for axis in (0, 1)) - 4 * u)
    return u
