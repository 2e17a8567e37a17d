"""Steps an array of PyTorch or CuPy in place. The argument is `torch-cpu`, `torch-gpu` or `cupy`.

The status is 77 where the library or a GPU is missing.
"""

import contextlib
import importlib.util
import sys
from typing import Any, Callable, ContextManager, NamedTuple, NoReturn

import numpy as np
import weft
from heat_equation import HEAT, START, stepped
from numpy.testing import assert_array_equal


class Library(NamedTuple):
    device: str
    make: Callable[[np.ndarray], Any]
    to_numpy: Callable[[Any], np.ndarray]
    address: Callable[[Any], int]
    from_dlpack: Callable[[Any], Any]
    on_side_stream: Callable[[], ContextManager[object]] = contextlib.nullcontext
    side_stream: Any = None


def skip(reason: str) -> NoReturn:
    print("skipped:", reason)
    sys.exit(77)


def torch_on(place: str) -> Library:
    import torch

    host = Library("cpu", lambda values: torch.tensor(values, device=place), lambda tensor: tensor.cpu().numpy(),
                   torch.Tensor.data_ptr, torch.from_dlpack)
    if place == "cpu":
        return host
    if not torch.cuda.is_available():
        skip("PyTorch finds no GPU")
    side = torch.cuda.Stream()
    return host._replace(device="hip:0" if torch.version.hip else "cuda:0",
                         on_side_stream=lambda: torch.cuda.stream(side), side_stream=side)


def cupy_on_gpu() -> Library:
    import cupy

    if not cupy.is_available():
        skip("CuPy finds no GPU")
    side = cupy.cuda.Stream(non_blocking=True)
    return Library("hip:0" if cupy.cuda.runtime.is_hip else "cuda:0", cupy.asarray, cupy.asnumpy,
                   lambda array: array.data.ptr, cupy.from_dlpack, lambda: side, side)


def check(library: Library, stream: Any) -> None:
    def keep_busy() -> None:
        """A run that did not wait for the side stream would overtake what is queued next."""
        ballast = library.make(np.ones(1 << 10 if library.device == "cpu" else 1 << 25))
        for _ in range(200):
            ballast += 1

    sim = weft.parse(HEAT, device=library.device, stream=stream)
    with library.on_side_stream():
        u = library.make(np.pad(START, 1))
        address = library.address(u)
        sim.bind("u", u, ghost=1)
        sim.run(3)
        keep_busy()
        u *= 2
        sim.run(2)
        assert_array_equal(library.to_numpy(u)[1:-1, 1:-1], 2 * stepped(START, 5))
        assert library.address(u) == address == library.address(library.from_dlpack(sim.array("u", ghosts=True)))

    sim = weft.parse(HEAT, device=library.device)
    sim.set_grid(START.shape)
    with library.on_side_stream():
        own = library.from_dlpack(sim.array("u"))
        own[:] = library.make(START)
        sim.run(3)
        keep_busy()
        own *= 2
        sim.run(2)
        sim.close()
        assert_array_equal(library.to_numpy(own), 2 * stepped(START, 5))


module, open_library = {
    "torch-cpu": ("torch", lambda: torch_on("cpu")),
    "torch-gpu": ("torch", lambda: torch_on("cuda")),
    "cupy": ("cupy", cupy_on_gpu),
}[sys.argv[1]]
if importlib.util.find_spec(module) is None:
    skip(f"{module} is missing")
opened = open_library()
check(opened, None)
if opened.side_stream is not None:
    check(opened, opened.side_stream)
print(f"{module} was stepped in place on {opened.device}")
