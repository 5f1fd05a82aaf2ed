"""A pair of axes and what can be drawn on them. Shapes stretch with the page; text and dots do not."""

from __future__ import annotations

import base64
import io
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from markupsafe import Markup, escape
from PIL import Image

from moorage.plots.look import INK, SOFT

UNITS = 2000  # shapes are drawn on a square of this many, which is then stretched
GRID = "#e6ebf0"
TEXT = f"font:12px system-ui,sans-serif;color:{SOFT}"


def tag(name: str, *inside: Any, **attributes: Any) -> Markup:
    """An element. Text in it stays text; an underscore in an attribute's name is a hyphen."""
    listed = "".join(
        f' {key.rstrip("_").replace("_", "-")}="{escape(value)}"'
        for key, value in attributes.items()
        if value is not None
    )
    return Markup(f"<{name}{listed}>{''.join(map(escape, inside))}</{name}>")


@dataclass(frozen=True)
class Axis:
    low: float  # the value at the left, or at the bottom
    high: float
    ticks: Mapping[float, str]
    label: str = ""
    upright: bool = False  # whether the ticks are names, which run upward

    def share(self, values: Any) -> np.ndarray:
        return (np.asarray(values, float) - self.low) / ((self.high - self.low) or 1)


def round_ticks(low: float, high: float, most: int = 5, steps: Sequence[float] = (1, 2, 5, 10)) -> np.ndarray:
    """Round values between `low` and `high`: about `most` of them at most."""
    if not high > low:
        return np.array([low])
    rough = (high - low) / most
    decade = 10 ** np.floor(np.log10(rough))
    step = decade * next(step for step in steps if step * decade >= 0.999 * rough)
    return step * np.arange(np.ceil(low / step - 1e-9), np.floor(high / step + 1e-9) + 1) + 0.0


def number_axis(low: float, high: float, label: str = "", most: int = 5, whole: bool = False) -> Axis:
    ticks = round_ticks(min(low, high), max(low, high), most)
    return Axis(
        low, high, {at: f"{at:.6g}".replace("-", "−") for at in ticks if not (whole and at % 1)}, label
    )


class Panel:
    """Everything is given in the axes' own units."""

    def __init__(self, x: Axis, y: Axis, background: str | None = None) -> None:
        """A panel with a `background` is a map: it has a border, and no grid lines."""
        self.x, self.y, self.background = x, y, background
        self.shapes: list[Markup] = []  # stretched, and cut off at the edge
        self.marks: list[Markup] = []  # above them

    def image(self, rgba: np.ndarray) -> None:
        """Fill the panel with pixels."""
        file = io.BytesIO()
        Image.fromarray(rgba).save(file, "PNG", compress_level=3)
        url = f"data:image/png;base64,{base64.b64encode(file.getvalue()).decode()}"
        look = {"preserveAspectRatio": "none", "style": "image-rendering:pixelated"}
        self.shapes.append(tag("image", href=url, width=UNITS, height=UNITS, **look))

    def path(
        self, lines: Iterable[np.ndarray], stroke: str = "none", fill: str = "none", **look: Any
    ) -> None:
        """Each of `lines` is (points, 2), and breaks at NaN."""
        steps = []
        for line in lines:
            points = np.round(np.c_[self.x.share(line[:, 0]), 1 - self.y.share(line[:, 1])] * UNITS)
            known = np.isfinite(points).all(axis=1)
            starts = (~np.r_[False, known[:-1]])[known]
            steps += [
                f"M{x} {y}h0" if start else f"L{x} {y}"
                for start, (x, y) in zip(starts, points[known].astype(int).tolist(), strict=True)
            ]
        look = {"stroke_width": 1.6, "stroke_linejoin": "round", "stroke_linecap": "round"} | look
        self.shapes.append(
            tag(
                "path", d="".join(steps), stroke=stroke, fill=fill, vector_effect="non-scaling-stroke", **look
            )
        )

    def mark(self, x: float, y: float, *parts: Markup, title: str | None = None) -> None:
        """Elements in pixels about a point, with a tooltip."""
        if np.isfinite(x + y):
            across, down = _percent(self.x.share(x)), _percent(1 - self.y.share(y))
            tip = tag("title", title) if title else ""
            self.marks.append(
                tag(
                    "svg",
                    tag("g", tip, *parts, class_="pin" if self.background else None),
                    x=across,
                    y=down,
                    overflow="visible",
                )
            )

    def html(self, shape: str, description: str) -> Markup:
        """`shape` is CSS that sets the height. `description` is for those who cannot see the figure."""
        heights = {_percent(1 - self.y.share(at)): text for at, text in self.y.ticks.items()}
        places = {_percent(self.x.share(at)): text for at, text in self.x.ticks.items()}
        whole = {"width": "100%", "height": "100%"}
        if self.background:
            under = [tag("rect", fill=self.background, **whole)]
            over = [tag("rect", fill="none", stroke=SOFT, **whole)]
        else:
            under = [tag("line", x2="100%", y1=at, y2=at, stroke=GRID) for at in heights]
            over = [tag("line", x2="100%", y1="100%", y2="100%", stroke=SOFT)]
        lie: dict[str, Any] = {"y": 17, "text_anchor": "middle"}
        below = 24
        if self.x.upright:
            lie = {"x": -7, "y": 4, "text_anchor": "end", "transform": "rotate(-90)"}
            below = 14 + 7 * max(map(len, places.values()))
        for at, text in places.items():
            tick = tag("line", y2=4, stroke=SOFT), tag("text", text, **lie)
            over.append(tag("svg", *tick, x=at, y="100%", overflow="visible"))
        over += [tag("text", text, x=-6, y=at, dy=4, text_anchor="end") for at, text in heights.items()]
        shapes = tag("svg", *self.shapes, viewBox=f"0 0 {UNITS} {UNITS}", preserveAspectRatio="none", **whole)
        picture = tag(
            "svg",
            *under,
            shapes,
            *over,
            *self.marks,
            role="img",
            aria_label=description,
            fill=SOFT,
            style=f"display:block;width:100%;overflow:visible;{shape}",
        )
        margin = 10 + 7 * max([3, *map(len, heights.values())])
        return tag(
            "div",
            tag("div", self.y.label) if self.y.label else "",
            tag("div", picture, style=f"padding:10px 16px {below}px {margin}px"),
            tag("div", self.x.label, style="text-align:center") if self.x.label else "",
            style=TEXT,
        )


def dot(colour: str, radius: float = 3, edge: str = "white") -> Markup:
    return tag("circle", r=radius, fill=colour, stroke=edge)


def caption(
    text: str, x: float, y: float, anchor: str = "start", colour: str = INK, size: int = 12
) -> Markup:
    """Text with a white rim, which can be read over anything."""
    rim = {"stroke": "white", "stroke_width": 3, "paint_order": "stroke", "stroke_linejoin": "round"}
    return tag("text", text, x=x, y=y, text_anchor=anchor, fill=colour, font_size=size, **rim)


def legend(entries: Mapping[str, Markup]) -> Markup:
    """Each name beside its symbol, which is drawn about (0, 0)."""
    box = {
        "viewBox": "-9 -7 18 14",
        "width": 18,
        "height": 14,
        "style": "vertical-align:-3px;margin-right:4px",
    }
    items = [tag("span", tag("svg", symbol, **box), name) for name, symbol in entries.items()]
    return tag("div", *items, style=f"display:flex;flex-wrap:wrap;justify-content:center;gap:2px 16px;{TEXT}")


def stroke(colour: str, dashed: bool = False) -> Markup:
    """A line's symbol in a legend."""
    return tag(
        "path", d="M-8 0h16", stroke=colour, stroke_width=2.5, stroke_dasharray="4 3" if dashed else None
    )


def _percent(share: Any) -> str:
    return f"{100 * float(share):.2f}%"
