"""A plan as `run --dry-run` prints it."""

import json
import os
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benchreport.api import Problem
from benchreport.errors import as_unicode, printable
from benchreport.execution.machines import preflight
from benchreport.execution.machines.capacity import lack_of_room, too_many_clients
from benchreport.execution.machines.lanes import lanes_of
from benchreport.execution.machines.scratch import scratch_parent
from benchreport.execution.record.privacy import scrubber_for
from benchreport.execution.record.publication import Publication
from benchreport.experiment.inputs import NamedInput
from benchreport.experiment.plan import make_plan
from benchreport.experiment.schema import Experiment, Variant
from benchreport.quantities import duration
from benchreport.results.repeating import as_toml

_MARKS = 'To withhold a text, write it as {secret = "TEXT"}.'
_MOST_SHOWN = 8


def describe(experiment: Experiment, site: Path) -> str:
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
        lines.append("  One long round takes about a third of the budget.")
    if plan.places:
        lines.append(
            "  A test runs on one core, or with the client apart if the server's other threads work."
        )
    if plan.machines > 1:
        lines.append(f"  side by side on {plan.machines} machines, each round on one of them")
    if lanes := lanes_of(experiment):
        lines.append(f"  {len(lanes)} rounds at a time, each on {len(lanes[0])} cores of its own")
    if plan.schedule == "duet":
        lines.append("  A test that waits for anything but the CPU, as most writes do, will get no verdict.")

    downloads = ", ".join(packages[0] for packages in preflight.downloads(experiment))
    lines += ["", f"Expected duration: {'at most' if keys.budget else 'about'} {duration(plan.seconds)}"]
    if downloads:
        lines[-1] += f", plus fetching {downloads}"
    if keys.profile != "off" and len(experiment.variants) > 1:
        which = "every result" if keys.profile == "all" else "the largest changes, if there are any"
        lines.append(f"Then at least three short rounds profile {which}.")
    public = as_toml(scrubber_for(experiment, site, {}, ())[1].to_repeat)
    if files := list(dict.fromkeys(_fate(each, experiment.folder) for each in experiment.inputs)):
        lines += ["", "Files", *(f"  {printable(line)}" for line in files)]
    lines += ["", f"The post will show this experiment, and what its programs print. {_MARKS}"]
    return "\n".join([*lines, textwrap.indent(public.rstrip(), "  ")])


def shortfalls_here(experiment: Experiment) -> list[Problem]:
    """A dry run connects to nothing, so other machines' room is left to `doctor` and to the run."""
    plan = make_plan(experiment, _free_memory_here(experiment))
    found = too_many_clients(plan)
    for name, host in experiment.hosts.items():
        if host.options.kind == "local":
            with host.open() as shell:
                found += lack_of_room(plan, name, shell, scratch_parent(shell, host.scratch))
    return found


def _fate(file: NamedInput, folder: Path) -> str:
    if file.mark:
        return f"{', '.join(each.name for each in file.published)}: will be published with the post."
    given = file.given
    path = given.name or as_unicode(os.path.relpath(given.path, folder))
    mark = f"{{ public = {json.dumps(path, ensure_ascii=False)} }}"
    cure = f"add {mark} to {given.listed_in}" if given.listed_in else f"write it as {mark}"
    return f"{file.name}: private, so the post gives only its name and SHA-256. To publish it, {cure}."


def publication_notice(public: Publication) -> list[str]:
    """For the start of a run: the user's own files, commands and variables, as they will be stored."""
    files = [f"the file {each.name}" for each in public.inputs if each.text is not None]
    shown = list(dict.fromkeys([*files, *_commands_and_variables(public.experiment)]))
    more = [f"and {len(shown) - _MOST_SHOWN} more, which --dry-run shows"] if shown[_MOST_SHOWN:] else []
    lines = [f"  {printable(line)}" for line in [*shown[:_MOST_SHOWN], *more]]
    return [f"These will be published, with what they print. {_MARKS}", *lines] if shown else []


def _commands_and_variables(value: Any, key: str = "") -> Iterator[str]:
    if isinstance(value, dict):
        for name, item in value.items():
            yield from [f"{name}={item}"] if key == "env" else _commands_and_variables(item, name)
    elif isinstance(value, list) and not all(isinstance(item, str) for item in value):
        for item in value:
            yield from _commands_and_variables(item, key)
    elif (
        value
        and key
        in ("argv", "prepare", "before", "after", "commands", "flags", "sql", "load", "postgres", "mysql")
        and isinstance(value, list | str)
    ):
        yield " ".join(value.split() if isinstance(value, str) else value)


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
