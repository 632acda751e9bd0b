"""The report's charts, each an SVG narrow enough for a phone."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Sequence
from functools import wraps
from io import StringIO
from typing import Any, NamedTuple

import matplotlib
import numpy as np
from markupsafe import Markup
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator, NullLocator

from ..cases.table import IMPLEMENTATIONS, PEERS
from ..results.run_records import Picture, RunCase
from .names import name_of
from .numbers import amount, duration
from .terminal import without_controls

_OURS, _PEER, _FAULT, _WARM_UP, _INK, _FAINT = "#1f6feb", "#8250df", "#cf222e", "#e8890c", "#1f2328", "#8c959f"
_LINES = ("#6e7781", "#bf8700", "#bf3989", "#1a7f37", "#12a5b8", _OURS, _PEER, "#953800", _FAULT, _INK)
_CHAINS = ("#0a3069", _OURS, "#54aeff", "#12a5b8")
_STYLE: Any = {
    # Text stays text, and is never read as mathematics.
    "svg.fonttype": "none",
    "text.parse_math": False,
    "svg.hashsalt": "chainmark",
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "axes.edgecolor": _FAINT,
    "xtick.color": _FAINT,
    "ytick.color": _FAINT,
    "grid.color": "#e6eaef",
    "xtick.labelcolor": _INK,
    "ytick.labelcolor": _INK,
    "axes.axisbelow": True,
    "legend.fontsize": 8,
}
_WIDE, _SMALL = (4.6, 2.9), (3.0, 2.0)
_LONGEST_LABEL = 26


def _chart(size: tuple[float, float]) -> Callable[[Callable[..., None]], Callable[..., Markup]]:
    def decorate(draw: Callable[..., None]) -> Callable[..., Markup]:
        @wraps(draw)
        def svg(*arguments: Any) -> Markup:
            out = StringIO()
            style = matplotlib.rc_context(matplotlib.rcParamsDefault | _STYLE | {"backend": "svg"})
            # It would warn of letters that its font lacks, but the browser draws them.
            with style, warnings.catch_warnings(action="ignore", category=UserWarning):
                figure = Figure(size, layout="constrained")
                draw(figure.subplots(), *arguments)
                figure.savefig(out, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
            return Markup(out.getvalue()[out.getvalue().index("<svg") :])

        return svg

    return decorate


def _label(case: RunCase, cases: Sequence[RunCase]) -> str:
    name = without_controls(name_of(case, cases))
    return name if len(name) <= _LONGEST_LABEL else f"…{name[1 - _LONGEST_LABEL :]}"


def _colour(case: RunCase) -> str:
    if case.verdict.is_distrusted:
        return _FAULT
    return _PEER if case.implementation in PEERS else _OURS


def _line_style(case: RunCase, cases: Sequence[RunCase]) -> dict[str, Any]:
    names = list(dict.fromkeys([*IMPLEMENTATIONS, *(each.implementation for each in cases)]))
    samplers = list(dict.fromkeys(each.sampler for each in cases))
    dashes = ("-", "--", ":", "-.")[samplers.index(case.sampler) % 4]
    colour = _LINES[names.index(case.implementation) % len(_LINES)]
    return {"color": colour, "linestyle": dashes, "label": f" {_label(case, cases)}"}


def _logarithmic(axes: Any, side: str, words: Callable[[float], str]) -> None:
    getattr(axes, f"set_{side}scale")("log")
    axis, (low, high) = getattr(axes, f"{side}axis"), getattr(axes, f"get_{side}lim")()
    getattr(axes, f"set_{side}lim")(10 ** np.floor(np.log10(low)), 10 ** np.ceil(np.log10(high)))
    axis.get_major_locator().set_params(numticks=6)
    axis.set_major_formatter(FuncFormatter(lambda value, _: words(value).replace(".00", "").replace("0.0 ", "0 ")))
    axis.set_minor_locator(NullLocator())
    axes.grid(axis=side)


def _count(value: float) -> str:
    return amount(value).replace("0.0", "0") if value >= 10 else f"{value:g}"


def _nanoseconds(value: float) -> str:
    return duration(1e-9 * value)


class _Dot(NamedTuple):
    case: RunCase
    value: float
    interval: Sequence[float] | None = None
    is_hollow: bool = False


def _dots(axes: Any, dots: Sequence[_Dot], words: Callable[[float], str], ticks: Callable[[float], str]) -> None:
    axes.figure.set_figheight(0.7 + 0.3 * max(len(dots), 2))
    for row, (case, value, interval, is_hollow) in enumerate(dots):
        axes.plot(value, row, "o", color=_colour(case), markerfacecolor="white" if is_hollow else _colour(case))
        if interval:
            axes.plot(interval, [row, row], "|-", color=_colour(case), markersize=11)
        beside = {"xytext": (8, -3), "textcoords": "offset points", "annotation_clip": False}
        axes.annotate(words(value), (interval[1] if interval else value, row), **beside)
    cases, values = [each.case for each in dots], [each.value for each in dots]
    axes.set(xlim=(min(values) / 1.3, max(values) * 3), ylim=(len(dots) - 0.4, -0.6))
    axes.set_yticks(range(len(dots)), [_label(case, cases) for case in cases])
    _logarithmic(axes, "x", ticks)


@_chart(_WIDE)
def ladder(axes: Any, cases: Sequence[RunCase]) -> None:
    dots = [_Dot(case, case.ns_per_step, case.ns_per_step_interval) for case in cases if case.ns_per_step]
    _dots(axes, sorted(dots, key=lambda dot: -dot.value), _nanoseconds, _nanoseconds)


@_chart(_WIDE)
def effective_draws(axes: Any, cases: Sequence[RunCase]) -> None:
    dots = [_Dot(case, case.ess_per_second, is_hollow=not case.rank) for case in cases if case.ess_per_second]
    _dots(axes, sorted(dots, key=lambda dot: dot.value), amount, _count)


def _finish_lines(axes: Any, across: str, words: Callable[[float], str]) -> None:
    _logarithmic(axes, "y", words)
    axes.set_xlabel(without_controls(across))
    axes.figure.legend(loc="outside right upper", handlelength=1.4)


@_chart(_WIDE)
def total_time(axes: Any, cases: Sequence[RunCase]) -> None:
    draws = np.geomspace(100, 1e8, 49)
    for case in cases:
        fixed = (case.compile_seconds or 0) + (case.set_up_seconds or 0)
        axes.plot(draws, fixed + 1e-9 * (case.ns_per_step or 0) * draws, **_line_style(case, cases))
    axes.set(xlim=(100, 1e8), ylim=(0.01, 1000))
    _logarithmic(axes, "x", _count)
    _finish_lines(axes, "draws, over all chains", lambda seconds: f"{seconds:g} s")


@_chart(_WIDE)
def scaling(axes: Any, cases: Sequence[RunCase], axis: str) -> None:
    sizes = set()
    for case in cases:
        points = [point for point in (case.sweeps or {})[axis] if point.ns_per_step]
        values, times = [point.value for point in points], [point.ns_per_step for point in points]
        axes.plot(values, times, marker="o", markersize=3, **_line_style(case, cases))
        sizes.update(values)
    axes.set(xscale="log", yscale="log")
    axes.set_xticks(sorted(sizes), [_count(each) for each in sorted(sizes)])
    axes.xaxis.set_minor_locator(NullLocator())
    _finish_lines(axes, axis, _nanoseconds)


def _few_ticks(axes: Any) -> None:
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(MaxNLocator(4))


@_chart(_SMALL)
def trace(axes: Any, picture: Picture) -> None:
    for values in picture.warm_up.chains:
        axes.plot(picture.warm_up.steps, values, color=_WARM_UP, linewidth=0.6, alpha=0.8)
    for values, colour in zip(picture.trace.chains, _CHAINS):
        axes.plot(picture.trace.steps, values, color=colour, linewidth=0.5, alpha=0.8)
    low, *_, high = picture.histogram.edges
    axes.set(ylim=(low - 0.3 * (high - low), high + 0.3 * (high - low)), xlabel="step")
    axes.margins(x=0)
    _few_ticks(axes)


@_chart(_SMALL)
def histogram(axes: Any, picture: Picture) -> None:
    edges = picture.histogram.edges
    axes.stairs(picture.histogram.density, edges, fill=True, color="#9ecbff")
    if picture.truth:
        axes.plot(picture.truth.at, np.array(picture.truth.density, float), color=_INK, linewidth=1.2)
    beyond = f"{picture.outside:.1%} of draws lie beyond" if picture.outside > 0.005 else "value"
    axes.set(xlim=(edges[0], edges[-1]), ylim=(0, None), xlabel=beyond)
    _few_ticks(axes)


@_chart(_SMALL)
def autocorrelation(axes: Any, picture: Picture) -> None:
    values = picture.autocorrelation
    axes.stairs(values, np.arange(len(values) + 1) - 0.5, fill=True, color=_OURS)
    axes.set(xlabel="lag", ylim=(min(*values, 0) - 0.05, 1.05))
    _few_ticks(axes)


@_chart(_SMALL)
def ranks(axes: Any, picture: Picture) -> None:
    for row, (shares, colour) in enumerate(zip(picture.ranks, _CHAINS)):
        heights = row + 0.8 * np.array(shares, float) / max(1.6, *shares)
        axes.stairs(heights, np.linspace(0, 1, len(shares) + 1), baseline=row, fill=True, color=colour)
        axes.axhline(row + 0.8 / max(1.6, *shares), color=_WARM_UP, linewidth=0.7, linestyle="--")
    rows = np.arange(len(picture.ranks))
    axes.set(xlabel="rank among all chains", ylabel="chain", xlim=(0, 1), xticks=[0, 0.5, 1])
    axes.set_yticks(rows + 0.3, rows)
