"""same_bits.weft gives the same bits from the tool, C++, C, Fortran and Python.

Each program reads `start.bin` and writes `end.bin`, which hold doubles with axis 0 fastest.
"""

import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import weft

OUTPUTS = ("p", "vy", "traces", "history", "movie")
START = np.random.default_rng(1).random((12, 9))
CELLS = np.array([[3, 4], [0, 8], [11, 1]], np.int32)
GAIN = np.array([0.5, -0.25, 2], np.float32)
PHONES = np.array([[0.33, 0.7], [1.05, 0.41]])


def joined(arrays: list[np.ndarray], energy: float) -> bytes:
    return b"".join(array.tobytes("F") for array in arrays) + np.float64(energy).tobytes()


def from_python(folder: Path) -> bytes:
    sim = weft.load(folder / "same_bits.weft")
    sim.set_grid(START.shape, spacing=(0.1, 0.125))
    p = np.pad(START, 1)
    sim.bind("p", p, ghost=1)
    sim.bind("cells", CELLS)
    sim.bind("gain", GAIN)
    sim.set_points("phones", PHONES)
    sim["dt"], sim["pitch"] = 0.03, 40
    sim.run(7)
    return joined([p[1:-1, 1:-1]] + [sim.numpy(name) for name in OUTPUTS[1:]], sim["energy"])


def from_tool(tool: str, folder: Path) -> bytes:
    command = [tool, "run", "same_bits.weft", "dt=0.03", "pitch=40", "--steps", "7", "--json",
               "--option", "spacing={0.1, 0.125}"]
    for name, array in {"p": START, "cells": CELLS, "gain": GAIN, "phones": PHONES}.items():
        np.save(folder / f"{name}.npy", array)
        command.append(f"{name}={name}.npy")
    for name in OUTPUTS:
        command += ["--save", f"{name}=end_{name}.npy"]
    report = json.loads(subprocess.run(command, cwd=folder, check=True, stdout=subprocess.PIPE).stdout)
    return joined([np.load(folder / f"end_{name}.npy") for name in OUTPUTS], report["results"]["energy"])


def from_program(program: str, folder: Path) -> bytes:
    (folder / "start.bin").write_bytes(START.tobytes("F"))
    (folder / "end.bin").unlink(missing_ok=True)
    subprocess.run([program], cwd=folder, check=True)
    return (folder / "end.bin").read_bytes()


with tempfile.TemporaryDirectory() as scratch:
    shutil.copy(Path(__file__).with_suffix(".weft"), scratch)
    results = {"Python": from_python(Path(scratch)), "the tool": from_tool(sys.argv[1], Path(scratch))}
    for language, program in zip(("C++", "C", "Fortran"), sys.argv[2:], strict=True):
        results[language] = from_program(program, Path(scratch))

expected = np.frombuffer(results["C++"])
assert expected.size == 108 + 120 + 14 + 7 + 432 + 1 and np.isfinite(expected).all()
assert np.unique(expected).size > 500, "the Program has done too little to compare"
different = [source for source, result in results.items() if result != results["C++"]]
if different:
    sys.exit(f"other bits than those of C++ come from {different}")
