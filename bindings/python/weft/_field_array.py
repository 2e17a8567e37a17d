"""A field's memory, for other libraries."""

from types import SimpleNamespace
from typing import Any, Optional

from ._dlpack import DEVICE_TYPES, ELEMENT_TYPES, Memory, capsule_of, open_capsule
from ._library import Error


class FieldArray:
    """A field's elements, for `torch.from_dlpack`, `cupy.from_dlpack` or `numpy.asarray`. None of them copies.

    While this or an array made from it lives, the memory holds the field after each run, and what is written into it
    goes into the next. It stays valid after the simulation is closed.
    """

    __module__ = "weft"

    def __init__(self, memory: Memory, owner: object) -> None:
        self._memory = memory
        self._owner = owner

    @property
    def shape(self) -> tuple[int, ...]:
        return self._memory.shape

    @property
    def __array_interface__(self) -> dict[str, Any]:
        typestr = ELEMENT_TYPES[self._memory.dtype].typestr
        if self._memory.device != "cpu":
            raise Error(f"this array is on {self._memory.device}, which NumPy cannot read; use 'Simulation.numpy'")
        if typestr is None:
            raise Error("NumPy has no bf16; pass 'Simulation.array' to 'torch.from_dlpack'")
        return self._interface(typestr)

    def __dlpack_device__(self) -> tuple[int, int]:
        target, _, number = self._memory.device.partition(":")
        return DEVICE_TYPES[target], int(number or 0)

    def __dlpack__(self, *, stream: Optional[int] = None, max_version: Optional[tuple[int, int]] = None,
                   dl_device: Optional[tuple[int, int]] = None, copy: Optional[bool] = None) -> object:
        """`stream` needs no event, since a run waits for the whole device before it starts and has finished after."""
        import numpy

        if copy or dl_device not in (None, self.__dlpack_device__()):
            raise BufferError("a field's memory is only shared where it is; copy the array that you make from it")
        # A deleter written in Python would swallow an exception that is under way, so NumPy makes the capsule. It never
        # looks at the elements, and takes them for unsigned integers on the host until they are relabelled.
        kind = ELEMENT_TYPES[self._memory.dtype]
        carrier = SimpleNamespace(__array_interface__=self._interface(f"<u{kind.size}"), owner=self)
        capsule = capsule_of(numpy.asarray(carrier), max_version)
        tensor, _ = open_capsule(capsule)
        tensor.code = kind.code
        tensor.device_type, tensor.device_id = self.__dlpack_device__()
        return capsule

    def _interface(self, typestr: str) -> dict[str, Any]:
        memory = self._memory
        size = ELEMENT_TYPES[memory.dtype].size
        return {
            "version": 3,
            "typestr": typestr,
            "data": (memory.address, memory.read_only),
            "shape": memory.shape,
            "strides": tuple(size * stride for stride in memory.strides),
        }
