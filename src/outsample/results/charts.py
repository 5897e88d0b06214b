"""Line and bar charts, as the plain figures that plotly.js draws."""

from collections.abc import Iterable, Mapping, Sequence
from html import escape
from itertools import cycle
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from outsample.results.content import Chart

Styles = Mapping[str, Mapping[str, Any]]

# Okabe and Ito's colours, which stay apart for colour-blind readers. Baselines are grey and differ by dash.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
_GREYS = (
    ("#444444", "dot"),
    ("#777777", "dash"),
    ("#444444", "dashdot"),
    ("#999999", "longdash"),
    ("#aaaaaa", "solid"),
)
_MOST_POINTS = 700


def styles(models: Iterable[str], baselines: Iterable[str] = ()) -> Styles:
    """A line style for each entry, to keep through a whole report."""
    return {
        **{name: {"color": colour, "width": 2} for name, colour in zip(models, cycle(_COLOURS))},
        **{name: {"color": grey, "dash": dash, "width": 1.2} for name, (grey, dash) in zip(baselines, cycle(_GREYS))},
    }


def lines(
    title: str,
    x: ArrayLike,
    series: Mapping[str, ArrayLike],
    *,
    style: Styles | None = None,
    spec: str = "",
    x_title: str = "",
    log_x: bool = False,
    wide: bool = False,
) -> Chart:
    """One line for each series. Long ones are thinned to the highs and lows that the eye would see."""
    style, along = style or styles(series), np.asarray(x)
    traces = []
    for name, values in series.items():
        y = np.asarray(values, float)
        kept = _outline(y)
        traces.append(
            {
                "name": _text(name),
                "mode": "lines" if len(y) > 40 else "lines+markers",
                "x": _labels(along[kept]),
                "y": _numbers(y[kept]),
                "line": style[name],
                "marker": {"size": 5},
            }
        )
    x_axis: dict[str, Any] = {"title": {"text": _text(x_title)}, **({"type": "log", "dtick": 1} if log_x else {})}
    if along.dtype.kind in "iu" and not log_x and len(along) and np.ptp(along) < 10:
        # Left alone, a few years get ticks such as 2,018.4.
        x_axis["dtick"] = 1
    return Chart(title, traces, {"xaxis": x_axis, "yaxis": _value_axis(spec)}, wide)


def bars(
    title: str,
    categories: Sequence[Any],
    series: Mapping[str, ArrayLike],
    *,
    style: Styles | None = None,
    spec: str = "",
    x_title: str = "",
    wide: bool = False,
) -> Chart:
    """A group of bars for each category."""
    style = style or styles(series)
    traces = [
        {
            "type": "bar",
            "name": _text(name),
            "x": [_text(each) for each in categories],
            "y": _numbers(np.asarray(values, float)),
            "marker": {"color": style[name]["color"]},
        }
        for name, values in series.items()
    ]
    layout = {"xaxis": {"type": "category", "title": {"text": _text(x_title)}}, "yaxis": _value_axis(spec)}
    return Chart(title, traces, layout, wide)


def _value_axis(spec: str) -> dict[str, Any]:
    return {"tickformat": "~%" if spec.endswith("%") else "", "hoverformat": spec}


def _outline(y: NDArray[np.float64]) -> NDArray[np.intp]:
    if len(y) <= _MOST_POINTS:
        return np.arange(len(y))
    width = -(-2 * len(y) // _MOST_POINTS)
    buckets = np.nan_to_num(np.pad(y, (0, -len(y) % width), "edge")).reshape(-1, width)
    starts = np.arange(0, len(y), width)
    return np.unique([0, len(y) - 1, *(starts + buckets.argmin(axis=1)), *(starts + buckets.argmax(axis=1))])


def _text(value: Any) -> str:
    # plotly.js reads tags and links in its labels.
    return escape(str(value), quote=False)


def _labels(x: NDArray[Any]) -> list[Any]:
    return x.tolist() if x.dtype.kind in "iuf" else [_text(each) for each in x]


def _numbers(y: NDArray[np.float64]) -> list[float | None]:
    return [float(f"{value:.5g}") if np.isfinite(value) else None for value in y]
