"""Vega-Lite charts. Users' text is only ever data in them: never a field name, a key or an expression.

Channels are spelled out, as in `alt.X("x:Q")`: Altair takes milliseconds to resolve each bare string.
"""

from collections.abc import Sequence
from typing import Literal

# Each has 3:1 contrast on the light and the dark page, and a shape of its own for colour-blind readers.
# None is blue or orange, which mean better and worse.
COLOURS = ("#12966b", "#a45bd9", "#94860a", "#dc4a86", "#858585")
SHAPES = ("circle", "square", "triangle-up", "diamond", "cross")
Points = Sequence[tuple[float, float]]
Across = Literal["threads", "time", "percentile", "rate"]


def thinned(points: Points, most: int = 300) -> Points:
    """The lowest and highest of each stretch, since averaging would smooth stalls and peaks away."""
    if len(points) <= most:
        return points
    stride = 2 * len(points) // most + 1
    stretches = (points[start : start + stride] for start in range(0, len(points), stride))
    extremes = {pick(part, key=lambda point: point[1]) for part in stretches for pick in (min, max)}
    return sorted({points[0], *extremes, points[-1]})
