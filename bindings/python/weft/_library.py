"""weft.h, through ctypes."""

import ctypes
import operator
import weakref
from ctypes import POINTER, c_char, c_char_p, c_double, c_int, c_int32, c_int64, c_uint64, c_void_p
from pathlib import Path
from typing import SupportsIndex


class Error(Exception):
    """What Weft refuses, or what goes wrong in a run."""

    __module__ = "weft"


BOOLEAN, I8, I16, I32, I64, U8, U16, U32, U64, F16, BF16, F32, F64 = range(1, 14)
ON_GPU, READ_ONLY = 1, 2
FIELD, LIST, SYMBOL, POINTS = range(1, 5)
MOST_AXES, MOST_DIMENSIONS = 6, 10


class Array(ctypes.Structure):
    _fields_ = [
        ("data", c_void_p),
        ("dtype", c_int32),
        ("dimensions", c_int32),
        ("shape", c_int64 * MOST_DIMENSIONS),
        ("stride", c_int64 * MOST_DIMENSIONS),
        ("ghost", c_int64 * MOST_DIMENSIONS),
        ("origin", c_int64 * MOST_DIMENSIONS),
    ]


class Box(ctypes.Structure):
    _fields_ = [("lower", c_int64 * MOST_AXES), ("upper", c_int64 * MOST_AXES)]


class Id(ctypes.Structure):
    _fields_ = [("id", c_uint64)]


class LoadOptions(ctypes.Structure):
    _fields_ = [("device", c_char_p), ("stream", c_void_p), ("extra", c_char_p)]


class RunOptions(ctypes.Structure):
    _fields_ = [("until", c_char_p), ("seconds", c_double), ("check_finite", c_int32)]


class State(ctypes.Structure):
    _fields_ = [("step", c_int64), ("part", Box), ("axes", c_int32), ("device", c_char * 20)]


class Declaration(ctypes.Structure):
    _fields_ = [
        ("kind", c_int32),
        ("dtype", c_int32),
        ("axes", c_int32),
        ("is_sized", c_int32),
        ("origin", c_int64 * MOST_AXES),
    ]


_PARAMETERS: dict[str, list[type]] = {
    "load": [POINTER(Id), c_char_p, POINTER(LoadOptions)],
    "parse": [POINTER(Id), c_char_p, POINTER(LoadOptions)],
    "free": [Id],
    "set_grid": [Id, c_int, POINTER(c_int64), POINTER(c_double), POINTER(c_double)],
    "distribute": [Id, c_int, POINTER(Box)],
    "bind": [Id, c_char_p, POINTER(Array), c_int],
    "acquire": [Id, c_char_p, POINTER(Array), c_int],
    "release": [Id, c_char_p],
    "set_points": [Id, c_char_p, c_int64, c_int, POINTER(c_double)],
    "set_f64": [Id, c_char_p, c_double],
    "set_i64": [Id, c_char_p, c_int64],
    "set_u64": [Id, c_char_p, c_uint64],
    "get_f64": [Id, c_char_p, POINTER(c_double)],
    "get_i64": [Id, c_char_p, POINTER(c_int64)],
    "get_u64": [Id, c_char_p, POINTER(c_uint64)],
    "run": [Id, c_int64, POINTER(RunOptions)],
    "set_step": [Id, c_int64],
    "inquire": [Id, POINTER(State)],
    "describe": [Id, c_char_p, POINTER(Declaration)],
}

_library = ctypes.CDLL(str(Path(__file__).with_name("libweft.so").resolve()))
_library.weft_error.restype = c_char_p
_functions = {name: _library["weft_" + name] for name in _PARAMETERS}
for _name, _function in _functions.items():
    _function.argtypes = _PARAMETERS[_name]


def call(name: str, *arguments: object) -> None:
    """Calls `weft_<name>`, while other threads run."""
    if _functions[name](*arguments) != 0:
        raise Error(_library.weft_error().decode(errors="replace"))


def _free(simulation: Id, stream: object) -> None:
    """Being an argument, the stream outlives the simulation that uses it."""
    call("free", simulation)


class Handle:
    """A `weft_simulation`, which is freed with the last reference to this."""

    def __init__(self, loader: str, source: bytes, options: LoadOptions, stream: object) -> None:
        self.id = Id()
        # Other exit handlers may still use its arrays.
        weakref.finalize(self, _free, self.id, stream).atexit = False
        call(loader, self.id, source, options)


def c_text(text: str, what: str) -> bytes:
    if not isinstance(text, str):
        raise TypeError(f"{what} must be a str, but is of type '{type(text).__name__}'")
    return without_nul(text.encode(), what)


def without_nul(text: bytes, what: str) -> bytes:
    if b"\0" in text:
        raise Error(f"{what} holds a null character")
    return text


def c_integer(number: SupportsIndex, what: str, bits: int = 64) -> int:
    """ctypes would drop the high bits without a word."""
    if not hasattr(number, "__index__"):
        raise TypeError(f"{what} must be an integer, but is of type '{type(number).__name__}'")
    value = operator.index(number)
    if not -(1 << bits - 1) <= value < 1 << bits - 1:
        raise Error(f"{what} is {value}, which {bits} bits cannot hold")
    return value
