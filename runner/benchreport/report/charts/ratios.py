"""Ratios as a dot plot, or as a heat map when the columns are too many for a colour each."""

from benchreport.report.charts.dot_plot import DotPlot
from benchreport.report.charts.drawing import COLOURS
from benchreport.report.charts.heat_map import HeatMap
from benchreport.report.matrix import Matrix
from benchreport.results.model import Better


def ratio_chart(matrix: Matrix, better: Better, tolerance: float) -> DotPlot | HeatMap:
    if len(matrix.columns) > len(COLOURS):
        return HeatMap(matrix, better)
    return DotPlot(matrix, better, tolerance)
