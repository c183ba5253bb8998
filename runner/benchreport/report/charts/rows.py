"""What the dot plot and the heat map share: labelled rows, and tooltips."""

from collections.abc import Sequence

import altair as alt

from benchreport.report.charts.drawing import INK, Layout, tooltip
from benchreport.report.charts.labels import FONT_SIZE, LINE_HEIGHT, text_width, wrap
from benchreport.report.markdown import one_line
from benchreport.report.matrix import Matrix

FADED = alt.ExprRef("datum.past_peak ? 0.35 : 1")

_GAP = 10


def pixels(field: str) -> alt.Y:
    return alt.Y(f"{field}:Q", scale=None)


class Rows:
    """Labels stand beside their marks or, on a phone, above them."""

    def __init__(self, labels: Sequence[str], marks_height: int, padding: int, layout: Layout) -> None:
        self._narrow = layout.narrow
        room = layout.width - 12 if layout.narrow else layout.width * 0.36
        wrapped = [wrap(label, room) for label in labels]
        widest = max(text_width(line) for lines in wrapped for line in lines)
        self.width = layout.width - 12 - (0 if layout.narrow else round(widest) + _GAP)
        self.height = 0
        self.middles: list[float] = []  # of each row's marks
        self.data: list[dict[str, object]] = []
        for lines in wrapped:
            top, text_height = self.height + padding, len(lines) * LINE_HEIGHT
            if layout.narrow:
                text_top = top + 3
                height = 4 + text_height + marks_height
                self.middles.append(top + height - marks_height / 2)
            else:
                height = max(text_height, marks_height)
                text_top = top + (height - text_height) // 2
                self.middles.append(top + height / 2)
            self.data.append({"label": "\n".join(lines), "top": self.height, "y": text_top + FONT_SIZE - 1})
            self.height = top + height + padding

    def labels(self) -> alt.Chart:
        chart: alt.Chart = (
            alt.Chart(alt.NamedData("rows"))
            .mark_text(align="left" if self._narrow else "right", baseline="alphabetic")
            .encode(x=alt.XValue(0 if self._narrow else -_GAP), y=pixels("y"), text=alt.Text("label:N"))
        )
        return chart

    def dividers(self) -> alt.Chart:
        chart: alt.Chart = (
            alt.Chart(alt.NamedData("rows")).mark_rule(color=INK, opacity=0.12).encode(y=pixels("top"))
        )
        return chart


def tips(matrix: Matrix) -> list[alt.Tooltip]:
    return tooltip(row=matrix.row_title, column=matrix.column_title, result="Ratio", verdict="Verdict")


def mark_fields(matrix: Matrix, row: int, column: int) -> dict[str, object]:
    shown, names = matrix.estimates[row][column], {"row": matrix.rows[row], "column": matrix.columns[column]}
    verdict = shown.verdict + (", past the peak" if shown.past_peak else "")
    labels = {field: one_line(name) for field, name in names.items()}
    return {**labels, "result": shown.text, "past_peak": shown.past_peak, "verdict": verdict}
