"""Stacked bars. Widths are percentages and heights pixels, so text keeps its size on a phone."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date
from html import escape
from typing import Any

from django.utils.safestring import SafeString

TOP, BASE = 20, 160
"""Where the highest tick and zero are drawn."""


@dataclass(frozen=True)
class Layer:
    """One series of a stacked bar chart."""

    name: str
    tone: str
    values: list[float]
    url: str = ""


def ceiling(highest: float, least: float) -> float:
    """A round top for the scale, whose half is a whole number of `least`."""
    half = max(highest / 2 / least, 1)
    unit = 10 ** math.floor(math.log10(half))
    steps = range(1, 11) if unit == 1 else (1, 1.5, 2, 2.5, 3, 4, 5, 6, 8, 10)
    return float(next(step * unit for step in steps if step * unit >= half) * 2 * least)


def chart(
    starts: list[date], layers: list[Layer], show: Callable[[float], str], least: float = 1
) -> dict[str, Any] | None:
    """None if there is nothing to draw."""
    if not (layers := [layer for layer in layers if any(layer.values)]):
        return None
    stacks = list(zip(*(layer.values for layer in layers), strict=True))
    top, slot = ceiling(max(map(sum, stacks)), least), 100 / len(starts)
    # A year has thousands of bars and cells, which a template's loops would take long over.
    names = [escape(layer.name) for layer in layers]
    columns = []
    for index, (start, stack) in enumerate(zip(starts, stacks, strict=True)):
        cells = [escape(show(value)) for value in stack]
        across = f'x="{(index + 0.14) * slot:.2f}%" width="{slot * 0.72:.2f}%"'
        y, bars, says = float(BASE), "", ""
        for layer, name, value, cell in zip(layers, names, stack, cells, strict=True):
            if value > 0:
                height = max(value / top * (BASE - TOP), 1)
                y -= height
                place = f'{across} y="{y:.1f}" height="{height:.1f}"'
                bars += f'<rect class="tone-{escape(layer.tone)}" {place}/>'
                says += f"&#10;{name}: {cell}"
        columns.append(
            {
                "day": f"{start.day} {start:%b}",
                "left": f"{index * slot:.2f}%",
                "middle": f"{(index + 0.5) * slot:.2f}%",
                "bars": SafeString(bars),
                "says": SafeString(says),
                "cells": SafeString("".join(f"<td>{cell}</td>" for cell in cells)),
            }
        )
    every = math.ceil(len(starts) / 5)
    return {
        "columns": columns,
        "slot": f"{slot:.2f}%",
        "labels": columns[every // 2 :: every],
        "ticks": [{"y": BASE - (BASE - TOP) * n // 2, "says": show(top * n / 2)} for n in range(3)],
        "legend": [{"layer": layer, "total": show(sum(layer.values))} for layer in layers],
    }
