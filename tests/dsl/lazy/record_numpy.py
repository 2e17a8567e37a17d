#!/usr/bin/env python3
"""Writes numpy_results.txt: what NumPy 2.1 or later gives for each case of numpy_table.cpp.

A line holds the expression, the type, the shape and the elements, between tabs. Of a large result, which must hold
integers, it holds one digest in place of the elements. The inputs come first, under their names.
"""
import pathlib
import re

import numpy as np

LARGEST_LISTED = 200

inputs = {
    "a": np.array([[1.5, -2.25, 3, 0.5], [-4, 5.5, -0.75, 7], [8.25, -9, 2.5, -3.5]]),
    "v": np.array([0.5, -1.25, 2, 3]),
    "f": np.array([0.1, -2.7, 3.3, 1e-3], np.float32),
    "h": np.array([0.1, -2.7, 33.3, 1000], np.float16),
    "odd": np.array([np.nan, np.inf, -np.inf, -0.0]),
    "t": (np.arange(24, dtype=np.int32) * 7 % 23 - 9).reshape(2, 3, 4),
    "k": np.array([2, 0, -1, 1], np.int32),
    "c": np.array([-128, 127, -7, 0], np.int8),
    "b": np.array([200, 3, 0, 255], np.uint8),
    "w": np.array([2**64 - 1, 2**63, 5, 0], np.uint64),
    "m": np.array([True, False, False, True]),
}
derived = {"big": (np.arange(9000) * 7919 % 1009).reshape(30, 20, 15), "none": np.zeros((0, 4))}


def assigned(array, selection, value):
    result = array.copy()
    result[selection] = value
    return result


def line_for(expression):
    names = {**vars(np), **inputs, **derived, "assigned": assigned}
    with np.errstate(all="ignore"):
        result = np.asarray(eval(expression, names))
    elements = [int(x) if isinstance(x, bool) else x for x in result.ravel().tolist()]
    if len(elements) > LARGEST_LISTED:
        digest = 0
        for element in elements:
            digest = (digest * 1000003 + element) % 2**64
        elements = [digest]
    return "\t".join([expression, str(result.dtype), " ".join(map(str, result.shape)), " ".join(map(repr, elements))])


folder = pathlib.Path(__file__).parent
cases = re.findall(r'(?:equals|nearly)\(\s*"([^"]*)",', (folder / "numpy_table.cpp").read_text())
lines = [f"# Written by record_numpy.py with NumPy {np.__version__}."] + [line_for(x) for x in [*inputs, *cases]]
(folder / "numpy_results.txt").write_text("\n".join(lines) + "\n")
