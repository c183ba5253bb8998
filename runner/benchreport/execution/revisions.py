"""`bisect`, `check` and `watch`, up to the run that each of them starts."""

import re
import tempfile
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from benchreport.analysis.series.naming import series_name
from benchreport.api import as_text
from benchreport.errors import InputError, suggest
from benchreport.execution.executor import Executor
from benchreport.execution.history.commits import Commits, repository_of, revision
from benchreport.execution.history.line import History, Point
from benchreport.execution.history.releases import Releases, release, releases_from
from benchreport.execution.history.settings import Settings
from benchreport.execution.machines.pool import Taken
from benchreport.execution.measure.batch import Batch
from benchreport.execution.progress import Progress
from benchreport.execution.record.recorder import new_info
from benchreport.execution.record.resume import is_unfinished
from benchreport.execution.searching import Ends, Quest, require_working
from benchreport.execution.strategy import strategy_for
from benchreport.execution.strategy.explain import waits_only_for_cpu
from benchreport.execution.strategy.fixed import Fixed
from benchreport.experiment.plan import make_plan
from benchreport.experiment.scheduling import can_profile_in_turns
from benchreport.experiment.schema import Experiment, Table
from benchreport.experiment.template import Template
from benchreport.results.model import SEARCH_BUDGET, Run, VariantRecord
from benchreport.results.store import read_info, read_run, run_folders

_IN_TURNS = ('schedule="turns"', 'workload.metric="cpu_seconds"')
_CHECK_BUDGET = "10 min"
_UNRELEASED = re.compile(r"(?i)(?<![a-z])(?:alpha|beta|rc|pre|dev|nightly)(?![a-z])")


class Job(NamedTuple):
    template: Template
    variants: Sequence[Table]
    keys: dict[str, Any]
    history: History | None = None
    tests: Sequence[str] = ()
    follows: bool = False

    def experiment(self, overrides: Sequence[str] = ()) -> Experiment:
        return self.template.changed(overrides).experiment(self.variants, **self.keys)

    def run(self, site: Path, progress: Progress) -> Path:
        """One that was cut short goes on."""
        may_switch = _may_switch_to_turns(self.experiment())
        choices = [(), _IN_TURNS] if may_switch else [()]
        begun = [each for each in choices if is_unfinished(site, self.experiment(each))]
        overrides = begun[0] if begun else _IN_TURNS if may_switch and self._is_cpu_bound(progress) else ()
        quest = (
            Quest(self.template.changed(overrides), self.history, self.tests, self.follows)
            if self.history
            else None
        )
        strategy = partial(Ends, tests=self.tests) if quest and not self.follows else strategy_for
        return Executor(site, self.experiment(overrides), progress, strategy, quest).run(resume=bool(begun))[
            0
        ]

    def _is_cpu_bound(self, progress: Progress) -> bool:
        """From a few rounds in blocks. Its builds are kept, so they cost nothing more."""
        template = self.template.changed(["rounds=3", 'profile="off"'])
        for key in ("budget", "precision"):
            template.document.data.pop(key, None)
        with tempfile.TemporaryDirectory() as folder:
            experiment = template.experiment(self.variants, **self.keys)
            executor = Executor(Path(folder), experiment, progress, Fixed if self.follows else _WhileWorking)
            run = read_run(executor.run()[0])
        if is_bound := not run.info.failures and waits_only_for_cpu(run, 3, executor.free_mib):
            progress.say(
                "The tests wait for nothing but the CPU, so they take turns and CPU time is compared."
            )
        return is_bound


class _WhileWorking(Fixed):
    def next(self, run: Run, taken: Taken) -> Batch | None:
        require_working(run.info)
        return super().next(run, taken)


def _may_switch_to_turns(experiment: Experiment) -> bool:
    """A program's wall time is its default metric, and needs blocks, which are far noisier than turns."""
    metrics = experiment.runner.metrics()
    free = experiment.keys.workload.get("metric", "cpu_seconds") == "cpu_seconds" and "cpu_seconds" in metrics
    return free and not experiment.variants[0].server and can_profile_in_turns(experiment)


def bisection(template: Template, good: str, bad: str, test: str | None) -> Job:
    own = template.variants()
    history: History
    if good in own and bad in own:
        history = Settings(own[good], own[bad])
    elif template.default("build"):
        repository, template = repository_of(template)
        history = Commits(repository, revision(repository, good), revision(repository, bad))
    elif template.default("server").get("engine"):
        history = Releases.between(template, good, bad)
    else:
        raise InputError(
            f"{template.document.label} has nothing to search. Add [defaults.build] for commits or "
            f"defaults.server.engine for releases, or name two variants. {suggest(good, own)}"
        )
    change = f"{test} between" if test else "what changed between"
    keys = {"title": template.title(f"{change} {history.good.name} and {history.bad.name}"), "series": False}
    template = template.with_budget(f"{SEARCH_BUDGET} s")
    job = Job(template, [history.good.table, history.bad.table], keys, history, [test] if test else [])
    if test and test not in (names := [each.name for each in job.experiment().runner.tests()]):
        raise InputError(f'{template.document.label} has no test "{test}". {suggest(test, names)}')
    return job


def pull_request(template: Template, base: str, head: str | None, folder: Path) -> Job:
    """The working tree is copied into `folder`."""
    repository, template = repository_of(template)
    before = revision(repository, base)
    if head:
        after = revision(repository, head).table
    else:
        repository.copy_working_tree(copy := folder / repository.folder.name)
        after = {"name": "working tree", "build": {"source": str(copy)}}
        # Or the head would be built from that revision of the copy.
        template.document.data["defaults"]["build"].pop("revision", None)
    if after["name"] == before.name:
        after["name"] += " again"
    return Job(
        template.with_budget(_CHECK_BUDGET), [before.table, after], {"title": "A check", "series": False}
    )


def unwatched(template: Template, site: Path) -> Iterator[Job]:
    """A job for each release that has no post, the oldest first. Each is made once the one before has run."""
    template, points, history_of = _watched(template)
    if len(points) < 2:
        return
    own_title = str(template.document.data.get("title", ""))
    keys: dict[str, Any] = {"title": own_title if "{variants}" in own_title else template.title("{variants}")}
    first = template.experiment([each.table for each in points[:2]], **keys)
    info = new_info(make_plan(first), "", {})
    # Named outright, so that it doesn't hang on how the releases are spelt.
    bare = {"title": first.keys.title if "{variants}" in own_title else own_title}
    series = keys["series"] = (
        series_name(
            info.model_copy(update=bare | {"variants": [VariantRecord(name=v.name) for v in first.variants]})
        )
        or False
    )

    def posted() -> tuple[set[str], set[str]]:
        infos = [info for info in map(read_info, run_folders(site)) if info.status in ("complete", "partial")]
        ours = [info for info in infos if (series_name(info) or False) == series and not info.retraction]
        names = {
            each for info in ours for v in info.variants for each in (v.name, v.facts.get("version", ""))
        }
        failed = {f.variant for info in ours for f in info.failures if f.round is None}
        return names, failed

    names, failed = posted()
    for place, point in enumerate(points[1:], 1):
        if point.name not in names:
            before = next(
                each for each in reversed(points[:place]) if each.name not in failed or each is points[0]
            )
            bases = list(dict.fromkeys([points[0], before]))
            tables, base = [each.table for each in (*bases, point)], [each.name for each in bases]
            yield Job(template, tables, keys | {"base": base}, history_of(before, point), follows=True)
            failed = posted()[1]


def _watched(template: Template) -> tuple[Template, list[Point], Callable[[Point, Point], History | None]]:
    """From the fixed base on: the base or the first variant, else the default, else the oldest tag."""
    own, named = template.variants(), template.document.data.get("base")
    named = named[0] if isinstance(named, list) and named else named
    name = str(as_text(named)) if named else next(iter(own), "")
    table = own.get(name, template.defaults)
    if not template.default("build"):
        base = str(as_text(table.get("server", {}).get("version", name)))
        if not (base and template.default("server").get("engine")):
            raise InputError(
                f"{template.document.label} has nothing to watch. Add [defaults.build] for tags, or "
                'defaults.server.engine and the release to start from, as in base = "17.0".'
            )
        return template, list(map(release, releases_from(template, base))), lambda before, after: None

    repository, template = repository_of(template)
    tags = [tag for tag in repository.tags() if re.fullmatch(r"\w[\w./+-]*", tag) and re.search(r"\d", tag)]
    base = str(as_text(table.get("build", {}).get("revision", "" if name in own else name)))
    base = base or next((tag for tag in tags if not _UNRELEASED.search(tag)), "")
    if not base:
        raise InputError(f"{repository.label} has no tag with a number in it. Tag a release first.")
    start = revision(repository, base)
    if base in tags:
        family = re.split(r"\d", base)[0]
        later = [tag for tag in tags[tags.index(base) + 1 :] if re.split(r"\d", tag)[0] == family]
    else:
        later = [tag for tag in tags if repository.path(start.at, repository.commit(tag))[1:]]

    def commits(before: Point, after: Point) -> History | None:
        connected = not repository.is_shallow() and repository.path(before.at, after.at)[1:]
        return Commits(repository, before, after) if connected else None

    return (
        template,
        [start, *(revision(repository, tag) for tag in later if not _UNRELEASED.search(tag))],
        commits,
    )
