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
