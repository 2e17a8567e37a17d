"""Other libraries' arrays, read through DLPack."""

import ctypes
from ctypes import POINTER, c_char_p, c_int, c_int32, c_int64, c_uint8, c_uint16, c_uint32, c_uint64, c_void_p
from typing import Any, NamedTuple, Optional, Protocol

from . import _library as c
from ._library import Error


class SupportsDLPack(Protocol):
    def __dlpack__(self) -> Any: ...

    def __dlpack_device__(self) -> Any: ...


class ElementType(NamedTuple):
    code: int  # DLPack's
    size: int
    typestr: Optional[str]  # NumPy's


ELEMENT_TYPES = {
    c.BOOLEAN: ElementType(6, 1, "|b1"),
    c.I8: ElementType(0, 1, "|i1"),
    c.I16: ElementType(0, 2, "<i2"),
    c.I32: ElementType(0, 4, "<i4"),
    c.I64: ElementType(0, 8, "<i8"),
    c.U8: ElementType(1, 1, "|u1"),
    c.U16: ElementType(1, 2, "<u2"),
    c.U32: ElementType(1, 4, "<u4"),
    c.U64: ElementType(1, 8, "<u8"),
    c.F16: ElementType(2, 2, "<f2"),
    c.BF16: ElementType(4, 2, None),
    c.F32: ElementType(2, 4, "<f4"),
    c.F64: ElementType(2, 8, "<f8"),
}
_BY_CODE = {(kind.code, 8 * kind.size): dtype for dtype, kind in ELEMENT_TYPES.items()}
_BY_TYPESTR = {kind.typestr: dtype for dtype, kind in ELEMENT_TYPES.items()}

DEVICE_TYPES = {"cpu": 1, "cuda": 2, "hip": 10}
_TARGETS = {1: "cpu", 3: "cpu", 11: "cpu", 2: "cuda", 13: "cuda", 10: "hip"}  # with pinned and managed memory
_DEFAULT_STREAMS = {"cuda": 1, "hip": 0}
_READ_ONLY, _IS_COPIED = 1, 2


class DLTensor(ctypes.Structure):
    _fields_ = [
        ("data", c_void_p),
        ("device_type", c_int32),
        ("device_id", c_int32),
        ("ndim", c_int32),
        ("code", c_uint8),
        ("bits", c_uint8),
        ("lanes", c_uint16),
        ("shape", POINTER(c_int64)),
        ("strides", POINTER(c_int64)),
        ("byte_offset", c_uint64),
    ]


class _Versioned(ctypes.Structure):
    _fields_ = [
        ("major", c_uint32),
        ("minor", c_uint32),
        ("context", c_void_p),
        ("deleter", c_void_p),
        ("flags", c_uint64),
        ("tensor", DLTensor),
    ]


_is_capsule = ctypes.PYFUNCTYPE(c_int, ctypes.py_object, c_char_p)(("PyCapsule_IsValid", ctypes.pythonapi))
_pointer_in = ctypes.PYFUNCTYPE(c_void_p, ctypes.py_object, c_char_p)(("PyCapsule_GetPointer", ctypes.pythonapi))


class Memory(NamedTuple):
    address: int
    dtype: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]  # in elements
    device: str
    read_only: bool


def open_capsule(capsule: object) -> tuple[DLTensor, int]:
    """The tensor, in place, and its flags."""
    if _is_capsule(capsule, b"dltensor"):
        return DLTensor.from_address(_pointer_in(capsule, b"dltensor")), 0
    if _is_capsule(capsule, b"dltensor_versioned"):
        managed = _Versioned.from_address(_pointer_in(capsule, b"dltensor_versioned"))
        if managed.major == 1:
            return managed.tensor, managed.flags
    raise Error("'__dlpack__' gave something else than an unused tensor of DLPack 0 or 1")


def capsule_of(array: Any, max_version: Optional[tuple[int, int]], **arguments: object) -> object:
    """Libraries from before DLPack 1 know no `max_version`, and the standard says to ask again without it."""
    try:
        return array.__dlpack__(max_version=max_version, **arguments)
    except TypeError:
        return array.__dlpack__(**arguments)


def borrow(array: SupportsDLPack, what: str, device: str, stream: Optional[int]) -> tuple[Memory, object]:
    """The array's memory, and an object that keeps it alive.

    The array is on the host or on `device`. Its library makes `stream` wait for the work that it has queued so far.
    """
    if not hasattr(array, "__dlpack__") or not hasattr(array, "__dlpack_device__"):
        raise TypeError(f"{what} must be of NumPy, CuPy, PyTorch or another library with DLPack, "
                        f"but is of type '{type(array).__name__}'")
    device_type, number = array.__dlpack_device__()
    target = _TARGETS.get(device_type)
    if target is None:
        raise Error(f"{what} is on a device of DLPack's type {int(device_type)}; move it to the CPU, CUDA or ROCm")
    place = target if target == "cpu" else f"{target}:{number}"
    if place not in ("cpu", device):
        raise Error(f"{what} is on {place}, but the simulation runs on {device}; load it with device='{place}'")

    arguments = {} if target == "cpu" else {"stream": stream or _DEFAULT_STREAMS[target]}
    try:
        capsule = capsule_of(array, (1, 0), **arguments)
    except (BufferError, TypeError, RuntimeError) as error:
        # NumPy 1.24 exports neither booleans nor read-only arrays through DLPack.
        interface = getattr(array, "__array_interface__", None)
        if interface is None:
            raise Error(f"{what} cannot be shared: {error}") from error
        return _memory_of_interface(interface, what), array
    # The capsule stays unused, so its own destructor calls the deleter.
    return _memory_of_capsule(capsule, what, place), capsule


def _memory_of_capsule(capsule: object, what: str, place: str) -> Memory:
    tensor, flags = open_capsule(capsule)
    if flags & _IS_COPIED:
        raise Error(f"{what} would be copied by its library, so results would not reach it; pass a plain array")
    dtype = _BY_CODE.get((tensor.code, tensor.bits * tensor.lanes)) if tensor.lanes == 1 else None
    if dtype is None:
        raise Error(f"{what} holds neither booleans, integers nor reals of up to 64 bits; convert it")
    shape = tuple(tensor.shape[:tensor.ndim])
    strides = tuple(tensor.strides[:tensor.ndim]) if tensor.strides else _c_order(shape)
    return Memory((tensor.data or 0) + tensor.byte_offset, dtype, shape, strides, place, bool(flags & _READ_ONLY))


def _memory_of_interface(interface: dict[str, Any], what: str) -> Memory:
    dtype = _BY_TYPESTR.get(interface["typestr"])
    if dtype is None:
        raise Error(f"{what} holds '{interface['typestr']}', and not booleans, integers or reals of up to 64 bits "
                    "in this machine's byte order; convert it")
    size, shape, in_bytes = ELEMENT_TYPES[dtype].size, interface["shape"], interface.get("strides")
    if any(stride % size for stride in in_bytes or ()):
        raise Error(f"{what} has the strides {in_bytes}, which are not whole elements of {size} bytes; pass a copy")
    strides = tuple(stride // size for stride in in_bytes) if in_bytes else _c_order(shape)
    address, read_only = interface["data"]
    return Memory(address, dtype, shape, strides, "cpu", read_only)


def _c_order(shape: tuple[int, ...]) -> tuple[int, ...]:
    strides = [1] * len(shape)
    for dimension in range(len(shape) - 1, 0, -1):
        strides[dimension - 1] = strides[dimension] * shape[dimension]
    return tuple(strides)
