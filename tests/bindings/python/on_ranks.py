"""A Program on mpi4py's ranks."""

import sys

import numpy as np
import weft
from heat_equation import HEAT, START, stepped
from numpy.testing import assert_array_equal

try:
    from mpi4py import MPI
except ImportError:
    print("skipped: mpi4py is missing")
    sys.exit(77)

world = MPI.COMM_WORLD
rows = slice(START.shape[0] * world.rank // world.size, START.shape[0] * (world.rank + 1) // world.size)
for part, is_bound in ((None, False), (None, True), ((rows, slice(0, START.shape[1])), True)):
    with weft.parse(HEAT) as sim:
        sim.set_grid(START.shape)
        sim.distribute(world, part)
        if is_bound:
            sim.bind("u", np.pad(START[sim.part], 1), ghost=1)
        u = sim.numpy("u")
        u[:] = START[sim.part]
        assert sim.run(9) == 9
        assert_array_equal(u, stepped(START, 9)[sim.part])
        assert world.allreduce(u.size) == START.size and part in (None, sim.part)
