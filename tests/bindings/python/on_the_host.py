"""The Python package with NumPy."""

import copy
import gc
import os
import signal
import threading
import unittest
import weakref
from typing import Callable

import numpy as np
import weft
from heat_equation import HEAT, START, stepped
from numpy.testing import assert_array_equal

COPY = "field a, b: {0}[1D]; b() = a()"


class Arrays(unittest.TestCase):
    def test_any_layout_is_stepped_in_place(self) -> None:
        padded = np.pad(START, 1)
        spread = np.zeros((24, 15))[::-2]
        spread[:] = padded
        for u in (padded.copy(), np.asfortranarray(padded), spread):
            sim = weft.parse(HEAT)
            sim.bind("u", u, ghost=1)
            self.assertEqual(sim.run(5), 5)
            assert_array_equal(u[1:-1, 1:-1], stepped(START, 5))
            self.assertTrue(np.shares_memory(sim.numpy("u"), u))
        self.assertFalse(spread.base[::2].any())

    def test_every_type_passes_from_a_read_only_array(self) -> None:
        for name, dtype in {"boolean": "?", "i8": "i1", "i16": "i2", "i32": "i4", "i64": "i8", "u8": "u1", "u16": "u2",
                            "u32": "u4", "u64": "u8", "f16": "f2", "f32": "f4", "f64": "f8"}.items():
            a, b = np.array([3, 0, 7]).astype(dtype), np.zeros(3, dtype)
            a.flags.writeable = False
            sim = weft.parse(COPY.format(name))
            sim.bind("a", a)
            sim.bind("b", b)
            sim.run()
            assert_array_equal(b, a)
            self.assertEqual(sim.numpy("b").dtype, b.dtype)
            self.assertFalse(sim.numpy("a").flags.writeable)

    def test_components_slabs_and_options(self) -> None:
        sim = weft.parse("field v: f32[1D][2]; field slab: f32[2] {.origin = {1}}; slab() = v()[1] + position(0)",
                         options={"faces": [[0, 2, 4, 8, 16]], "tile": False, "math": "Math::Strict"})
        slab = np.zeros(2, np.float32)
        sim.bind("v", np.arange(12, dtype=np.float32).reshape(6, 2), ghost=1)
        sim.bind("slab", slab)
        sim.run()
        assert_array_equal(slab, [5 + 3, 7 + 6])

    def test_wefts_own_memory_follows_its_field_and_outlives_the_simulation(self) -> None:
        with weft.parse(HEAT) as sim:
            sim.set_grid(START.shape)
            u = sim.numpy("u")
            u[:] = START
            sim.run(3)
            u *= 2
            sim.run(1)
            shared = np.from_dlpack(sim.array("u"))
            self.assertEqual(shared.ctypes.data, u.ctypes.data)
            self.assertEqual(sim.array("u", ghosts=True).shape, (12, 15))
        del sim, u
        gc.collect()
        assert_array_equal(shared, 2 * stepped(START, 4))

    def test_an_array_that_dies_in_an_exception_keeps_that_exception(self) -> None:
        with self.assertRaises(IndexError):
            np.from_dlpack(weft.parse("field u: f64[3]; program; u() += 1").array("u"))[3]

    def test_a_field_is_bound_only_once_its_views_have_gone(self) -> None:
        sim = weft.parse("field u: f64[3]; program; u() += 1")
        view, own = sim.numpy("u"), np.ones(3)
        with self.assertRaisesRegex(weft.Error, "'u' is handed out"):
            sim.bind("u", own)
        del view
        sim.bind("u", own)
        sim.run()
        assert_array_equal(own, 2)

    def test_a_bound_array_is_kept_until_it_is_replaced(self) -> None:
        sim, a = weft.parse(COPY.format("f64")), np.ones(3)
        sim.bind("a", a)
        alive = weakref.ref(a)
        del a
        self.assertIsNotNone(alive())
        sim.bind("a", np.zeros(3))
        self.assertIsNone(alive())

    def test_an_array_whose_memory_moves_is_followed(self) -> None:
        sim, a = weft.parse("field a: f64[1D]; a() += 1"), np.zeros(3)
        sim.bind("a", a)
        sim.run()
        a.resize(100_000, refcheck=False)
        sim.run()
        self.assertEqual(a.sum(), 100_003)


class Symbols(unittest.TestCase):
    def test_values_keep_their_type_and_all_their_bits(self) -> None:
        sim = weft.parse("field u: f64[1]; symbol x: f64, n: i64, seed: u64, on: boolean; u() = x")
        for name, value in {"x": 0.1, "n": -2**63 + 1, "seed": 2**64 - 1, "on": True}.items():
            for given in (value, np.array(value)[()]):
                sim[name] = given
                self.assertEqual((sim[name], type(sim[name])), (value, type(value)))


class Runs(unittest.TestCase):
    def test_ctrl_c_stops_a_run_that_can_go_on(self) -> None:
        signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell ignores it for its background jobs
        sim, u = weft.parse("field u, next: f64[2D]; next() = u() + 1; swap_buffers(u, next)"), np.zeros((64, 64))
        sim.bind("u", u)
        sim.run(2)
        with self.assertRaises(KeyboardInterrupt):
            threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
            sim.run(10**12)
        reached = sim.step
        self.assertGreater(reached, 2)
        assert_array_equal(u, reached)
        sim.run(3)
        assert_array_equal(u, reached + 3)

    def test_a_run_stops_itself(self) -> None:
        sim = weft.parse("field u: f64[2]; symbol t = 0.0; u() = sqrt(100 - t); set_scalar(t, t + 1)")
        self.assertEqual(sim.run(1000, until="t >= 70"), 70)
        self.assertEqual(sim.run(1000, until="t >= 70"), 0)
        with self.assertRaisesRegex(weft.Error, "in step 101.*not finite"):
            sim.run(1000, check_finite=True)


class Mistakes(unittest.TestCase):
    def test_each_gets_an_exception_and_changes_nothing(self) -> None:
        sim, u = weft.parse(HEAT + "symbol n: i32; points phones: [2D]"), np.pad(START, 1)
        sim.bind("u", u, ghost=1)
        record = np.zeros((4, 4), "f8,i1")["f0"]
        cases: list[tuple[Callable[[], object], type[Exception], str]] = [
            (lambda: sim.bind("u", [[1.0]]), TypeError, "of type 'list'"),
            (lambda: sim.bind("u", None), TypeError, "of type 'NoneType'"),
            (lambda: sim.bind(None, u), TypeError, "must be a str"),
            (lambda: sim.bind("v", u), weft.Error, "declares no 'v'"),
            (lambda: sim.bind("alpha", u), weft.Error, "no field 'alpha'"),
            (lambda: sim.bind("u\0", u), weft.Error, "null character"),
            (lambda: sim.bind("u", u.astype("f4")), weft.Error, "holds f64, but its array holds f32"),
            (lambda: sim.bind("u", u.astype(complex)), weft.Error, "holds neither"),
            (lambda: sim.bind("u", u.astype(">f8")), weft.Error, "byte order"),
            (lambda: sim.bind("u", u.astype(object)), weft.Error, "holds '\\|O'"),
            (lambda: sim.bind("u", record), weft.Error, "not whole elements"),
            (lambda: sim.bind("u", u[0]), weft.Error, "needs an array of 2 dimensions"),
            (lambda: sim.bind("u", np.zeros((1,) * 11)), weft.Error, "has 11 dimensions"),
            (lambda: sim.bind("u", u, ghost=7), weft.Error, "'ghost' cannot be 7"),
            (lambda: sim.bind("u", u, ghost=(1, 1, 1)), weft.Error, "each of 2 axes"),
            (lambda: sim.bind("u", u, ghost=1.0), TypeError, "'ghost' must be an integer"),
            (lambda: sim.__setitem__("alpha", "0.5"), TypeError, "must be a real number"),
            (lambda: sim.__setitem__("alpha", np.complex64(1j)), TypeError, "must be a real number"),
            (lambda: sim.__setitem__("n", 0.5), weft.Error, "cannot hold 0.5"),
            (lambda: sim.__setitem__("n", 2**64 + 1), weft.Error, "cannot hold"),
            (lambda: sim["n"], weft.Error, "'n' has no value"),
            (lambda: sim["u"], weft.Error, "is a field"),
            (lambda: sim.__setitem__("u", u), weft.Error, "is a field"),
            (lambda: sim.numpy("alpha"), weft.Error, "no field 'alpha'"),
            (lambda: sim.set_points("phones", [[1, 2], [3]]), weft.Error, "each of 2 axes"),
            (lambda: sim.set_grid([4, 4], spacing=[1.0]), weft.Error, "'spacing' needs"),
            (lambda: sim.distribute(0), TypeError, "mpi4py"),
            (lambda: sim.run(2**64 + 1), weft.Error, "64 bits cannot hold"),
            (lambda: sim.run(-1), weft.Error, "'steps' must be from 0"),
            (lambda: sim.run(1.5), TypeError, "'steps' must be an integer"),
            (lambda: sim.run(1, until="alpah > 0"), weft.Error, "did you mean 'alpha'"),
            (lambda: copy.copy(sim), TypeError, "cannot be copied"),
            (lambda: weft.load("absent.weft"), weft.Error, "absent.weft"),
            (lambda: weft.parse("u() = 1"), weft.Error, "text:1:1"),
        ]
        for mistake, kind, words in cases:
            with self.subTest(words), self.assertRaisesRegex(kind, words):
                mistake()
        sim.run(3)
        assert_array_equal(u[1:-1, 1:-1], stepped(START, 3))
        sim.close()
        with self.assertRaisesRegex(weft.Error, "has been closed"):
            sim.run()

    def test_a_read_only_array_is_never_written(self) -> None:
        sim, u = weft.parse(HEAT), np.pad(START, 1)
        sim.bind("u", u, ghost=1)
        sim.run(0)
        u.flags.writeable = False
        with self.assertRaisesRegex(weft.Error, "read-only"):
            sim.run()
        assert_array_equal(u, np.pad(START, 1))


unittest.main()
