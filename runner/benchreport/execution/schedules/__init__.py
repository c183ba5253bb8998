"""How the variants share a round."""

from benchreport.execution.schedules.blocks import Blocks
from benchreport.execution.schedules.duet import Duet
from benchreport.execution.schedules.schedule import Schedule
from benchreport.execution.schedules.turns import Turns

SCHEDULES: dict[str, type[Schedule]] = {"blocks": Blocks, "turns": Turns, "duet": Duet}
