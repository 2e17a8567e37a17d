"""Runs the kernel or Program of a `.weft` text on NumPy, CuPy and PyTorch arrays, in place.

    sim = weft.load("heat.weft")
    sim.bind("u", u, ghost=1)
    sim["alpha"] = 0.2
    sim.run(1000)
"""

from ._field_array import FieldArray
from ._library import Error
from ._simulation import Simulation, load, parse

__all__ = ["Error", "FieldArray", "Simulation", "load", "parse"]
