"""Charts, as the plain figures that plotly.js draws."""

from collections.abc import Iterable, Mapping, Sequence
from html import escape
from itertools import cycle
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from outsample.results.content import Chart, Pictures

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
_SYMBOLS = ("circle", "diamond", "square", "triangle-up", "cross", "x", "triangle-down", "star")
_MOST_POINTS, _MOST_DOTS, _MOST_WRITTEN = 700, 1500, 12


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
        mode = "lines" if len(y) > 40 else "lines+markers"
        traces.append({"mode": mode, "line": style[name], "marker": {"size": 5}, **_trace(name, along, y, _outline(y))})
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


def curves(
    title: str,
    drawn: Mapping[str, tuple[ArrayLike, ArrayLike]] | None = None,
    *,
    dots: Mapping[str, tuple[ArrayLike, ArrayLike]] | None = None,
    labels: Mapping[str, Sequence[Any]] | None = None,
    style: Styles | None = None,
    spec: str = "",
    x_spec: str = "",
    x_title: str = "",
    y_title: str = "",
    wide: bool = False,
) -> Chart:
    """Lines and `dots` that each have their own x and y. NaN breaks a line, and `labels` name a series' dots."""
    drawn, dots = drawn or {}, dots or {}
    style, traces = {**styles(dict.fromkeys([*drawn, *dots])), **(style or {})}, []
    for (name, (x, y)), symbol in zip(dots.items(), cycle(_SYMBOLS)):
        kept = np.unique(np.linspace(0, np.size(x) - 1, min(np.size(x), _MOST_DOTS)).astype(int))
        marker = {"color": style[name]["color"], "symbol": symbol, "size": 5 if len(kept) > 50 else 8, "opacity": 0.7}
        text = {"text": [_text(labels[name][at]) for at in kept]} if labels and name in labels else {}
        traces.append({"mode": "markers", "marker": marker, **text, **_trace(name, x, y, kept)})
    traces += [{"mode": "lines", "line": style[name], **_trace(name, x, y)} for name, (x, y) in drawn.items()]
    layout = {
        "xaxis": {**_value_axis(x_spec), "title": {"text": _text(x_title)}},
        "yaxis": {**_value_axis(spec), "title": {"text": _text(y_title)}},
        "hovermode": "closest",
    }
    return Chart(title, traces, layout, wide)


def areas(title: str, x: ArrayLike, series: Mapping[str, ArrayLike], *, spec: str = "", wide: bool = False) -> Chart:
    """Series stacked on one another, such as a portfolio's weights."""
    style, kept = styles(series), slice(None, None, -(-np.size(x) // _MOST_POINTS) or 1)
    traces = [
        {"stackgroup": "all", "line": {**style[name], "width": 0.5}, **_trace(name, x, y, kept)}
        for name, y in series.items()
    ]
    return Chart(title, traces, {"yaxis": _value_axis(spec)}, wide)


def heatmap(
    title: str,
    values: ArrayLike,
    *,
    rows: Sequence[Any],
    columns: Sequence[Any],
    spec: str = ".2f",
    x_title: str = "",
    y_title: str = "",
    wide: bool = False,
) -> Chart:
    """Rows from the top down. Values of both signs are blue and orange about zero; a small map shows its numbers."""
    grid = np.asarray(values, float)
    signed = np.nanmin(grid) < 0
    trace = {
        "type": "heatmap",
        "z": [_numbers(row) for row in grid],
        "x": [_text(each) for each in columns],
        "y": [_text(each) for each in rows],
        "colorscale": [[0, "#d55e00"], [0.5, "#fff"], [1, "#0072b2"]] if signed else [[0, "#fff"], [1, "#0072b2"]],
        "zhoverformat": spec,
        "colorbar": {"thickness": 10, "tickformat": _value_axis(spec)["tickformat"]},
        **({"zmid": 0} if signed else {}),
        **({"texttemplate": f"%{{z:{spec}}}", "showscale": False} if max(grid.shape) <= _MOST_WRITTEN else {}),
    }
    axis = {"type": "category", "showgrid": False}
    layout = {
        "xaxis": {**axis, "title": {"text": _text(x_title)}},
        "yaxis": {**axis, "title": {"text": _text(y_title)}, "autorange": "reversed"},
        "hovermode": "closest",
    }
    return Chart(title, [trace], layout, wide)


def pictures(title: str, images: Mapping[str, NDArray[Any]]) -> Pictures:
    """Black and white images of one size by caption, each as rows from the top down. Any lit pixel is white."""
    height, width = next(iter(images.values())).shape
    paths = {caption: "".join(f"M{x} {y}h1v1h-1z" for y, x in np.argwhere(each)) for caption, each in images.items()}
    return Pictures(title, list(paths.items()), (width, height))


def _trace(name: str, x: ArrayLike, y: ArrayLike, kept: NDArray[np.intp] | slice = slice(None)) -> dict[str, Any]:
    return {"name": _text(name), "x": _labels(np.asarray(x)[kept]), "y": _numbers(np.asarray(y, float)[kept])}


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
    if x.dtype.kind == "f":
        return _numbers(x)
    return x.tolist() if x.dtype.kind in "iu" else [_text(each) for each in x]


def _numbers(y: NDArray[np.float64]) -> list[float | None]:
    return [float(f"{value:.5g}") if np.isfinite(value) else None for value in y]
