"""Weft from Python: steps heat.weft in a NumPy array, and compares it with the exact solution.

    python3 heat.py
"""

import sys
from pathlib import Path

import numpy as np
import weft

rows, columns, alpha = 48, 64, 0.2
wave = np.outer(np.sin(2 * np.pi * np.arange(rows) / rows), np.cos(2 * np.pi * np.arange(columns) / columns))

# For an array of CuPy or PyTorch on a GPU, add device="cuda".
sim = weft.load(Path(__file__).with_name("heat.weft"))

# Weft works in this array, whose outer layer is ghosts. It allocates `next` and `history`.
u = np.pad(wave, 1)
sim.bind("u", u, ghost=1)
sim["alpha"] = alpha

# A run may end by itself, and Ctrl-C ends it between two steps.
steps = sim.run(1000, until="energy < 200")

# Each step multiplies the wave by this.
decay = 1 + 2 * alpha * (np.cos(2 * np.pi / rows) + np.cos(2 * np.pi / columns) - 2)
error = np.abs(u[1:-1, 1:-1] - decay**steps * wave).sum()

# This is a view of Weft's own memory.
history = sim.numpy("history")[:steps]
error += np.abs(history / np.sum(wave**2) - decay ** (2 * np.arange(1, steps + 1))).sum()

try:
    sim.bind("u", u.astype(np.float32), ghost=1)
    sys.exit("an array of another type was taken")
except weft.Error as refusal:
    print("as expected:", refusal)

print(f"energy {sim['energy']:.6f} after {steps} steps, error {error:.1e}")
if not (error < 1e-10 and history[-1] < 200 <= history[-2]):
    sys.exit("the result is wrong")
