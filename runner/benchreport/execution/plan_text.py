"""A plan as `run --dry-run` prints it."""

import textwrap

from benchreport.execution.machines import preflight
from benchreport.execution.progress import duration
from benchreport.experiment.plan import make_plan
from benchreport.experiment.schema import Experiment, Variant


def describe(experiment: Experiment) -> str:
    plan, keys = make_plan(experiment, _free_memory_here(experiment)), experiment.keys
    lines = [keys.title, "", "Variants"]
    for variant in experiment.variants:
        base = " (base)" if variant.name in experiment.bases else ""
        lines.append(f"  {variant.name}{base}: {_ingredients(variant)}")

    names = list(dict.fromkeys(test.name for test in plan.tests))
    threads = ", ".join(dict.fromkeys(str(test.threads) for test in plan.tests if test.threads))
    lines += ["", f"Tests ({len(names)}, {keys.runner}{f'; threads: {threads}' if threads else ''})"]
    lines += textwrap.wrap(
        ", ".join(names), 100, initial_indent="  ", subsequent_indent="  ", break_on_hyphens=False
    )

    lines += ["", f"Schedule: {plan.schedule}, since {plan.schedule_reason} (seed {keys.seed})"]
    for round_, variants in enumerate(plan.order, 1):
        lines.append(f"  round {round_}: {', '.join(variant.name for variant in variants)}")
    if keys.budget:
        known = f" or known to within {keys.precision:g}%" if keys.precision else ""
        lines.append(f"  then more, until every verdict is settled{known}, or the budget is spent")
    if chosen := [test.seconds - test.warmup for test in plan.tests if test.flexible]:
        lines.append(f"  Tests start at {chosen[0]:g} s, and grow where that settles them sooner.")
    if plan.machines > 1:
        lines.append(f"  side by side on {plan.machines} machines, each round on one of them")
    if plan.schedule == "duet":
        lines.append("  A test that waits for anything but the CPU, as most writes do, will get no verdict.")

    downloads = ", ".join(packages[0] for packages in preflight.downloads(experiment))
    lines += ["", f"Expected duration: {'at most' if keys.budget else 'about'} {duration(plan.seconds)}"]
    if downloads:
        lines[-1] += f", plus fetching {downloads}"
    return "\n".join(lines)


def _free_memory_here(experiment: Experiment) -> float | None:
    """A dry run connects to nothing, so another machine's is unknown."""
    host = experiment.hosts[experiment.variants[0].host]
    if host.options.kind != "local":
        return None
    with host.open() as shell:
        return preflight.free_memory_mib(shell)


def _ingredients(variant: Variant) -> str:
    parts = [f"host {variant.host}"]
    if variant.server:
        options = variant.server.options.model_dump(exclude_none=True)
        source = next(
            (options[key] for key in ("version", "prefix", "socket", "address") if key in options), ""
        )
        parts.insert(0, f"{variant.engine} {source}".strip())
    return ", ".join(parts + [f"{name} {level}" for name, level in variant.factors.items() if name != "host"])
