"""What to measure next. A strategy only reads the run, so a simulation can drive the real one."""

from benchreport.execution.strategy.batch import Strategy
from benchreport.execution.strategy.budget import Budget
from benchreport.execution.strategy.fixed import Fixed
from benchreport.experiment.plan import Plan


def strategy_for(plan: Plan) -> Strategy:
    return Budget(plan) if plan.experiment.keys.budget else Fixed(plan)
