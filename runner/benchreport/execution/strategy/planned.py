"""The strategy that an experiment asks for."""

from benchreport.execution.strategy import Strategy
from benchreport.execution.strategy.fixed import Fixed
from benchreport.experiment.plan import Plan


def as_planned(plan: Plan, limit: float | None = None) -> Strategy:
    """`limit` is a gate's, in percent."""
    if not plan.experiment.keys.budget:
        return Fixed(plan)
    # Here, since numpy would slow the start of every other run.
    from benchreport.execution.strategy.budget import Budget

    return Budget.for_gate(plan, limit / 100) if limit else Budget(plan)
