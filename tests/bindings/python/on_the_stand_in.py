"""The Python package with a GPU library in miniature, on the stand-in for HIP.

The stand-in runs queued work only when something waits for it, so a missing order between streams gives a wrong number.
"""

import ctypes
import os
import unittest
from ctypes import byref, c_size_t, c_void_p
from typing import Optional

import numpy as np
import weft
from heat_equation import HEAT, START, stepped
from numpy.testing import assert_array_equal
from weft._dlpack import Memory, open_capsule
from weft._library import F64

runtime = ctypes.CDLL(os.environ["WEFT_HIP_LIBRARY"])


def hip(function: str, *arguments: object) -> None:
    assert runtime["hip" + function](*arguments) == 0, function


def created(function: str, argument: object) -> c_void_p:
    handle = c_void_p()
    hip(function, byref(handle), argument)
    return handle


def new_stream() -> c_void_p:
    non_blocking = 1
    return created("StreamCreateWithFlags", non_blocking)


def download(address: int, count: int) -> np.ndarray:
    result, stream = np.empty(count), new_stream()
    hip("MemcpyDtoHAsync", c_void_p(result.ctypes.data), c_void_p(address), c_size_t(result.nbytes), stream)
    hip("StreamSynchronize", stream)
    return result


class DeviceArray:
    """Works on a stream of its own, and follows DLPack 0.6."""

    def __init__(self, values: np.ndarray) -> None:
        self.shape, self.stream = values.shape, new_stream()
        self.data = created("Malloc", c_size_t(values.nbytes))
        self.streams_asked_for: set[Optional[int]] = set()
        self.assign(values)

    def assign(self, values: np.ndarray) -> None:
        staged, size = created("Malloc", c_size_t(values.nbytes)), c_size_t(values.nbytes)
        hip("MemcpyHtoDAsync", staged, c_void_p(values.ctypes.data), size, self.stream)
        hip("StreamSynchronize", self.stream)
        hip("MemcpyDtoDAsync", self.data, staged, size, self.stream)

    def values(self) -> np.ndarray:
        return download(self.data.value, int(np.prod(self.shape))).reshape(self.shape)

    def __dlpack_device__(self) -> tuple[int, int]:
        return 10, 0

    def __dlpack__(self, stream: Optional[int] = None) -> object:
        self.streams_asked_for.add(stream)
        event = created("EventCreateWithFlags", 0)
        hip("EventRecord", event, self.stream)
        hip("StreamWaitEvent", c_void_p(stream), event, 0)
        memory = Memory(self.data.value, F64, self.shape, (self.shape[1], 1), "hip:0", False)
        return weft.FieldArray(memory, self).__dlpack__()


class OnTheDevice(unittest.TestCase):
    def test_work_of_the_library_comes_before_each_run(self) -> None:
        for stream in (None, new_stream().value):
            sim, u = weft.parse(HEAT, device="hip", stream=stream), DeviceArray(np.pad(START, 1))
            sim.bind("u", u, ghost=1)
            sim.run(3)
            assert_array_equal(u.values()[1:-1, 1:-1], stepped(START, 3))
            u.assign(np.pad(2 * START, 1))
            sim.run(2)
            assert_array_equal(u.values()[1:-1, 1:-1], stepped(2 * START, 2))
            self.assertEqual(u.streams_asked_for, {stream or 0})

    def test_wefts_own_memory_goes_out_as_a_tensor_on_the_device(self) -> None:
        sim = weft.parse(HEAT, device="hip:0")
        sim.set_grid(START.shape)
        sim.numpy("u")[:] = START
        sim.run(2)
        capsule = sim.array("u").__dlpack__(stream=0)
        sim.run(1)
        tensor, _ = open_capsule(capsule)
        self.assertEqual((tensor.device_type, tensor.device_id, tensor.code, tensor.bits), (10, 0, 2, 64))
        self.assertEqual((tensor.shape[:2], tensor.strides[0]), ([10, 13], 1))
        assert_array_equal(download(tensor.data + 8 * 4 * tensor.strides[1], 10), stepped(START, 3)[:, 4])
        with self.assertRaisesRegex(weft.Error, "NumPy cannot read"):
            np.asarray(sim.array("u"))

    def test_work_on_wefts_own_memory_comes_before_a_run_from_any_stream(self) -> None:
        for is_kept in (True, False):
            sim, source = weft.parse("field u: f64[13]; program; u() += 1", device="hip"), DeviceArray(START)
            capsule = sim.array("u").__dlpack__(stream=source.stream.value)
            address = c_void_p(open_capsule(capsule)[0].data)
            hip("MemcpyDtoDAsync", address, source.data, c_size_t(8 * 13), source.stream)
            if not is_kept:
                del capsule
            sim.run()
            capsule = None
            assert_array_equal(sim.numpy("u"), START[0] + 1)

    def test_an_array_on_another_device_is_refused(self) -> None:
        for device in ("cpu", "hip:1"):
            with self.assertRaisesRegex(weft.Error, f"is on hip:0, but the simulation runs on {device}"):
                weft.parse(HEAT, device=device).bind("u", DeviceArray(START))


unittest.main()
