"""Run one function on lanes, with no sampler around it."""

import numpy as np

from chainmark_samplers.backends.shared.jobs import by_lane
from chainmark_samplers.compiler.assignment import assign
from chainmark_samplers.compiler.front_end.copies import user_rebinder
from chainmark_samplers.compiler.front_end.pipeline import UserCompiler, compile_entry
from chainmark_samplers.compiler.front_end.primitives import compile_kernel
from chainmark_samplers.compiler.front_end.records import compiled_data
from chainmark_samplers.compiler.lanes.streams import STATE_WORDS, STREAM_ROWS
from chainmark_samplers.compiler.lanes.views import lanes_view, streams_view
from chainmark_samplers.compiler.primitives import as_vector, lend


def on_lanes(function, outputs=1, width=8):
    """`function(x, *data)` as a function of an array with one x in each row. It never runs lane by lane."""
    compiled, as_lanes = user_rebinder(UserCompiler(width)).copy(function), lanes_view(width)

    def loop(points, out, data):
        for group in range(len(points)):
            assign(as_lanes(out[group]), as_vector(compiled(lend(as_lanes(points[group])), *data)))

    entry = compile_entry(compile_kernel(loop).py_func)

    def run(points, *data):
        points = np.asarray(points, float).reshape(len(points), -1)
        grouped = np.ascontiguousarray(by_lane(points, width))
        out = np.zeros((len(grouped), outputs, width))
        entry(grouped, out, compiled_data(data))
        return out.transpose(0, 2, 1).reshape(-1, outputs)[: len(points)]

    return run


def scalar_form(function):
    compiled = user_rebinder(UserCompiler(None)).copy(function)
    entry = compile_entry(lambda values: compiled(*values))
    return lambda *arguments: entry(arguments)


def in_scalar_code(function, *arguments):
    return scalar_form(function)(*compiled_data(arguments))


def from_streams(draw, width=8):
    """`draw(rng, count)` as a function of one four-word seed a lane, giving (lane, count)."""
    compiled = user_rebinder(UserCompiler(width)).copy(draw)
    as_lanes, as_streams = lanes_view(width), streams_view(width)

    def loop(streams, out):
        for group in range(len(streams)):
            assign(as_lanes(out[group]), compiled(as_streams(streams[group]), out.shape[1]))

    entry = compile_entry(compile_kernel(loop).py_func)

    def run(seeds, count):
        states = by_lane(np.asarray(seeds, np.uint64), width)
        streams = np.zeros((len(states), STREAM_ROWS, width), np.uint64)
        streams[:, :STATE_WORDS] = states
        out = np.zeros((len(states), count, width))
        entry(streams, out)
        return out.transpose(0, 2, 1).reshape(-1, count)[: len(seeds)]

    return run
