from __future__ import annotations

import ctypes
import os
import weakref
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import (TYPE_CHECKING, Any, NoReturn, Optional, Protocol, SupportsFloat, SupportsIndex, Union,
                    runtime_checkable)

from . import _library as c
from ._dlpack import ELEMENT_TYPES, Memory, SupportsDLPack, borrow
from ._field_array import FieldArray
from ._library import Error, c_integer, c_text, call

if TYPE_CHECKING:
    from numpy.typing import NDArray

Option = Union[bool, int, float, str, Iterable["Option"]]
PerAxis = Union[int, Sequence[int]]

# Python handles signals only between calls, so a run returns to it about this often.
_SECONDS_BETWEEN_SIGNALS = 0.5


class Communicator(Protocol):
    """mpi4py's."""

    def py2f(self) -> int: ...


@runtime_checkable
class TorchStream(Protocol):
    cuda_stream: int


@runtime_checkable
class CupyStream(Protocol):
    ptr: int


Stream = Union[TorchStream, CupyStream, int]


@dataclass
class _Binding:
    array: SupportsDLPack
    ghost: PerAxis
    origin: Optional[PerAxis]
    memory: Optional[Memory] = None  # what the library has been given
    owner: object = None


@dataclass
class _Loan:
    """Keeps Weft's memory alive, and with its field."""

    handle: c.Handle


def load(path: Union[str, os.PathLike[str]], *, device: Optional[str] = None, stream: Optional[Stream] = None,
         options: Optional[Mapping[str, Option]] = None) -> Simulation:
    """Reads a `.weft` file.

    `device` is "cpu", "cuda", "hip:1" or the like, and by default the text's target. `stream` is one of PyTorch or
    CuPy, or its address. Each of the `options` acts as a last `option` line, and a string is spelled as it is there.
    """
    return Simulation("load", c.without_nul(os.fsencode(path), "the path"), device, stream, options)


def parse(text: str, *, device: Optional[str] = None, stream: Optional[Stream] = None,
          options: Optional[Mapping[str, Option]] = None) -> Simulation:
    """Like `load`, for the text itself."""
    return Simulation("parse", c_text(text, "the text"), device, stream, options)


class Simulation:
    """A kernel or a Program with its arrays and symbols, from `load` or `parse`. One thread at a time may use it."""

    __module__ = "weft"

    def __init__(self, loader: str, source: bytes, device: Optional[str], stream: Optional[Stream],
                 options: Optional[Mapping[str, Option]]) -> None:
        self._stream = None if stream is None else _address_of(stream)
        lines = "".join(f"option {name} = {_spelled(value)}\n" for name, value in dict(options or {}).items())
        how = c.LoadOptions(None if device is None else c_text(device, "'device'"), self._stream,
                            c_text(lines, "'options'"))
        self._open: Optional[c.Handle] = c.Handle(loader, source, how, stream)
        self._bindings: dict[str, _Binding] = {}
        self._loans: dict[str, weakref.ref[_Loan]] = {}

    def close(self) -> None:
        """Lets go of the bound arrays, and frees Weft's own once no array refers to them."""
        self._open = None
        self._bindings = {}

    def __enter__(self) -> Simulation:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __reduce__(self) -> NoReturn:
        raise TypeError("a Simulation cannot be copied or pickled; load its text again")

    def set_grid(self, cells: Sequence[int], *, spacing: Union[float, Sequence[float], None] = None,
                 origin: Union[float, Sequence[float], None] = None) -> None:
        """Without this, a Program's grid is as large as the bound arrays, and lies where the text says."""
        counts = [c_integer(count, "each of 'cells'") for count in cells]

        def reals(given: Union[float, Sequence[float], None], what: str) -> object:
            if given is None:
                return None
            return _doubles([_real(entry, what) for entry in _per_axis(given, len(counts), what)])

        self._call("set_grid", len(counts), (ctypes.c_int64 * len(counts))(*counts),
                   reals(spacing, "'spacing'"), reals(origin, "'origin'"))

    def distribute(self, communicator: Communicator, part: Optional[Sequence[slice]] = None) -> None:
        """Shares the grid among mpi4py's ranks. `part` is this rank's cells, and by default Weft chooses."""
        if not hasattr(communicator, "py2f"):
            raise TypeError(f"'communicator' must be mpi4py's, but is of type '{type(communicator).__name__}'")
        box = None
        if part is not None:
            box = c.Box()
            for axis, cells in enumerate(_per_axis(part, self._state().axes or len(part), "'part'")[:c.MOST_AXES]):
                if not isinstance(cells, (slice, range)) or cells.step not in (None, 1):
                    raise TypeError(f"'part' needs a slice(start, stop) for each axis, but has {cells!r}")
                box.lower[axis] = c_integer(cells.start or 0, "each start in 'part'")
                box.upper[axis] = c_integer(cells.stop, "each stop in 'part'")
        self._call("distribute", c_integer(communicator.py2f(), "'communicator'", 32), box)

    def bind(self, field: str, array: SupportsDLPack, *, ghost: PerAxis = 0, origin: Optional[PerAxis] = None) -> None:
        """Makes the array the field's, with no copy. After each run it holds the field, whatever was swapped.

        Its outer `ghost` layers are ghosts, and its last axes the components. `origin` is the first cell of its
        interior, and by default the field's own on this rank.
        """
        self._declaration(field)
        self._return_loans()
        bindings, before = self._bindings, dict(self._bindings)
        # Ctrl-C may come between any two lines. A binding that has no memory yet is made again before it is used.
        bindings[field] = _Binding(array, ghost, origin)
        try:
            self._renew(field, bindings[field], self.device)
        except Exception:
            self._bindings = before
            raise

    def array(self, field: str, *, ghosts: bool = False) -> FieldArray:
        """The field's interior, or all of it: where it is bound, and otherwise on the simulation's device."""
        return self._share(field, ghosts, self.device)

    def numpy(self, field: str, *, ghosts: bool = False) -> NDArray[Any]:
        """Like `array`, as a writable NumPy array. While that lives, each run on a GPU copies it there and back."""
        import numpy

        return numpy.asarray(self._share(field, ghosts, "cpu"))

    def set_points(self, points: str, positions: Iterable[Iterable[SupportsFloat]]) -> None:
        """Copies the positions, which have a row for each point."""
        axes = self._declaration(points).axes
        what = f"each position of '{points}'"
        rows = [_as_row(position) for position in positions]
        numbers = [_real(entry, what) for row in rows for entry in _per_axis(row, axes, what)]
        self._call("set_points", points.encode(), len(rows), axes, _doubles(numbers))

    def __setitem__(self, symbol: str, value: Union[SupportsIndex, SupportsFloat]) -> None:
        self._symbol(symbol)
        name, what = symbol.encode(), f"the value for '{symbol}'"
        number = value.item() if getattr(value, "ndim", None) == 0 and hasattr(value, "item") else value
        if isinstance(number, int) and -(1 << 63) <= number < 1 << 64:
            self._call("set_i64" if number < 0 else "set_u64", name, number)
        else:
            self._call("set_f64", name, _real(number, what))

    def __getitem__(self, symbol: str) -> Union[bool, int, float]:
        """A symbol's value. For fields there are `array` and `numpy`."""
        declaration = self._symbol(symbol)
        if declaration.dtype >= c.F16:
            real = ctypes.c_double()
            self._call("get_f64", symbol.encode(), real)
            return real.value
        integer = ctypes.c_uint64() if declaration.dtype == c.U64 else ctypes.c_int64()
        self._call("get_u64" if declaration.dtype == c.U64 else "get_i64", symbol.encode(), integer)
        return bool(integer.value) if declaration.dtype == c.BOOLEAN else integer.value

    def run(self, steps: int = 1, *, until: Optional[str] = None, check_finite: bool = False) -> int:
        """Takes up to that many steps, or calls a kernel that many times, and returns how many.

        `until` is a condition such as "t >= 2", which is tested before each step. With `check_finite`, the first NaN or
        infinity that is stored is an error. Ctrl-C stops the run between two steps, and it can go on from there.
        """
        steps = c_integer(steps, "'steps'")
        how = c.RunOptions(None if until is None else c_text(until, "'until'"), _SECONDS_BETWEEN_SIGNALS,
                           bool(check_finite))
        self._return_loans()
        state = self._state()
        first, done = state.step, 0
        while True:
            bindings = dict(self._bindings)  # keeps the arrays, even if another thread closes this
            self._renew_all(bindings, state.device.decode())
            self._call("run", steps - done, how)
            before, done = done, self.step - first
            if done in (steps, before):
                return done

    @property
    def step(self) -> int:
        """The count of finished steps. Setting it starts over from that step, with the state as it is."""
        return int(self._state().step)

    @step.setter
    def step(self, step: int) -> None:
        self._call("set_step", c_integer(step, "'step'"))

    @property
    def device(self) -> str:
        return str(self._state().device.decode())

    @property
    def part(self) -> tuple[slice, ...]:
        """This rank's cells of the grid, once that is known."""
        state = self._state()
        return tuple(slice(state.part.lower[axis], state.part.upper[axis]) for axis in range(state.axes))

    def _handle(self) -> c.Handle:
        if self._open is None:
            raise Error("this simulation has been closed")
        return self._open

    def _call(self, function: str, *arguments: object) -> None:
        handle = self._handle()
        call(function, handle.id, *arguments)

    def _state(self) -> c.State:
        state = c.State()
        self._call("inquire", state)
        return state

    def _declaration(self, name: str) -> c.Declaration:
        declaration = c.Declaration()
        self._call("describe", c_text(name, "a name"), declaration)
        return declaration

    def _symbol(self, name: str) -> c.Declaration:
        declaration = self._declaration(name)
        if declaration.kind in (c.FIELD, c.LIST):
            raise Error(f"'{name}' is a field and not a symbol; use 'bind', 'numpy' or 'array'")
        return declaration

    def _renew_all(self, bindings: Mapping[str, _Binding], device: str) -> None:
        for field, binding in bindings.items():
            self._renew(field, binding, device)

    def _renew(self, field: str, binding: _Binding, device: str) -> None:
        """Asks for the array anew: its library then orders the streams, and its memory may have moved."""
        what = f"the array for '{field}'"
        memory, owner = borrow(binding.array, what, device, self._stream)
        if memory == binding.memory:
            return
        if len(memory.shape) > c.MOST_DIMENSIONS:
            raise Error(f"{what} has {len(memory.shape)} dimensions, but the limit is {c.MOST_DIMENSIONS}")
        declaration = self._declaration(field)
        axes = declaration.axes
        ghost = _per_axis(binding.ghost, axes, "'ghost'")
        origin = declaration.origin if binding.origin is None else _per_axis(binding.origin, axes, "'origin'")
        array = c.Array(memory.address, memory.dtype, len(memory.shape))
        for dimension, (extent, stride) in enumerate(zip(memory.shape, memory.strides)):
            layers = c_integer(ghost[dimension], "'ghost'") if dimension < axes else 0
            if not 0 <= 2 * layers <= extent:
                raise Error(f"{what} has the shape {memory.shape}, so its 'ghost' cannot be {binding.ghost}")
            array.shape[dimension], array.stride[dimension] = extent - 2 * layers, stride
            array.ghost[dimension] = layers
            array.origin[dimension] = c_integer(origin[dimension], "'origin'") if dimension < axes else 0
        flags = (0 if memory.device == "cpu" else c.ON_GPU) | (c.READ_ONLY if memory.read_only else 0)
        binding.memory = None
        self._call("bind", field.encode(), array, flags)
        binding.owner, binding.memory = owner, memory

    def _share(self, field: str, ghosts: bool, device: str) -> FieldArray:
        name = c_text(field, "a name")
        self._return_loans()
        self._renew_all(self._bindings, self.device)
        binding = self._bindings.get(field)
        array = c.Array()
        if binding is not None and binding.memory is not None:
            owner, device, read_only = binding.owner, binding.memory.device, binding.memory.read_only
        else:
            known = self._loans.get(field)
            loan = (known and known()) or _Loan(self._handle())
            owner, read_only = loan, False
            if self._declaration(field).kind in (c.FIELD, c.LIST):
                self._loans[field] = weakref.ref(loan)
        self._call("acquire", name, array, 0 if device == "cpu" else c.ON_GPU)

        dimensions = range(array.dimensions)
        skipped = 0 if ghosts else sum(array.ghost[d] * array.stride[d] for d in dimensions)
        address = (array.data or 0) + skipped * ELEMENT_TYPES[array.dtype].size
        shape = tuple(array.shape[d] + (2 * array.ghost[d] if ghosts else 0) for d in dimensions)
        strides = tuple(array.stride[:array.dimensions])
        return FieldArray(Memory(address, array.dtype, shape, strides, device, read_only), owner)

    def _return_loans(self) -> None:
        """Not done in a finalizer, which may run on any thread and in the midst of a run."""
        for field, loan in list(self._loans.items()):
            if loan() is None:
                self._call("release", field.encode())
                del self._loans[field]


def _per_axis(given: object, axes: int, what: str) -> list[Any]:
    entries = list(given) if isinstance(given, Iterable) else [given] * axes
    if len(entries) != axes:
        raise Error(f"{what} needs an entry for each of {axes} axes, but has {len(entries)}")
    return entries


def _as_row(position: object) -> object:
    return position if isinstance(position, Iterable) else [position]


def _address_of(stream: Stream) -> int:
    if isinstance(stream, TorchStream):
        return stream.cuda_stream
    return stream.ptr if isinstance(stream, CupyStream) else c_integer(stream, "the address of a 'stream'")


def _real(number: object, what: str) -> float:
    if not isinstance(number, SupportsFloat) or isinstance(number, (str, complex)):
        raise TypeError(f"{what} must be a real number, but is of type '{type(number).__name__}'")
    return float(number)


def _doubles(numbers: list[float]) -> object:
    return (ctypes.c_double * len(numbers))(*numbers)


def _spelled(value: Option) -> str:
    if isinstance(value, Iterable) and not isinstance(value, str):
        return "{" + ", ".join(map(_spelled, value)) + "}"
    return str(value).lower() if isinstance(value, bool) else str(value)
