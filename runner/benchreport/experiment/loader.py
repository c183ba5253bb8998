"""Turns an experiment file or a recipe into an Experiment, or says everything that is wrong with it."""

from collections.abc import Iterator, Sequence
from copy import deepcopy
from dataclasses import replace
from functools import reduce
from pathlib import Path
from typing import Any

from benchreport.api import Host, Options, Runner, Server, Treatment, as_text
from benchreport.errors import InputError, suggest
from benchreport.experiment.booting import boot_mistakes, boots_on
from benchreport.experiment.document import Document, read_document
from benchreport.experiment.inputs import NamedInput, Unpublishable, named_inputs
from benchreport.experiment.marks import KeyPath, Marks, is_mark
from benchreport.experiment.matrix import expand_matrix
from benchreport.experiment.overrides import apply_override
from benchreport.experiment.scheduling import scheduling_mistakes
from benchreport.experiment.schema import DEFAULT_HOST, Experiment, Table, TopLevel, Variant, VariantKeys
from benchreport.experiment.validation import Locate, Mistakes
from benchreport.passwords import STAND_IN
from benchreport.registry import Registry
from benchreport.results.grouping import grouped
from benchreport.results.model import RunInfo

DEFAULT_FILE = "benchreport.toml"
DEFAULT_RECIPE = "oltp"


def load_experiment(source: str | None, registry: Registry, overrides: Sequence[str] = ()) -> Experiment:
    return build_experiment(open_document(source, registry), registry, overrides)


def source_or_default(source: str | None) -> str:
    """For a command that is of use outside a site too."""
    return source or (DEFAULT_FILE if Path(DEFAULT_FILE).exists() else DEFAULT_RECIPE)


def stored_experiment(
    info: RunInfo, document: Document, registry: Registry, overrides: Sequence[str]
) -> Experiment:
    """The one that a run was measured with. `document` has it with every default filled in."""
    table = document.data
    # So that a title that lists the variants goes on listing them all.
    if len(names := [variant.name for variant in info.variants]) > 1:
        table["title"] = info.title.replace(_listed(names), "{variants}")
    # It is stored with its defaults merged in, and a new variant must get them too.
    shared = reduce(_shared, table["variant"])
    table["defaults"] = deepcopy({key: shared[key] for key in shared.keys() - {"name", "factors"}})
    return build_experiment(document, registry, overrides)


def build_experiment(document: Document, registry: Registry, overrides: Sequence[str]) -> Experiment:
    automatic = document.data.get("rounds") == "auto"
    for assignment in overrides:
        apply_override(document, assignment)
    if document.data.get("rounds") == "auto":
        if "budget" not in document.data:
            place = document.place(("rounds",))
            raise InputError(f'{place}: "auto" needs a limit on time too. Add one, such as budget = "5 min".')
        del document.data["rounds"]
    elif automatic and ("budget",) not in document.overrides:
        # Who asks for a number of rounds gets that many.
        document.data.pop("budget", None)
        document.data.pop("precision", None)
    return _Builder(document, registry).experiment()


def open_document(source: str | None, registry: Registry) -> Document:
    path = Path(source or DEFAULT_FILE)
    if path.exists() and not path.is_dir():
        return read_document(path, str(path), path.absolute().parent)
    if source in registry.recipes:
        return read_document(registry.recipes[source], f"recipe {source}", Path.cwd())
    if source is None:
        raise InputError(
            f"There is no {DEFAULT_FILE} here. Start a site with `benchreport init`, "
            f"or name a file or a recipe ({', '.join(registry.recipes)})."
        )
    choices = [*registry.recipes, *map(str, sorted(path.parent.glob("*.toml")))]
    raise InputError(f'"{source}" is neither an experiment file nor a recipe. {suggest(source, choices)}')


class _Builder:
    def __init__(self, document: Document, registry: Registry) -> None:
        self.document = document
        self.registry = registry
        self.mistakes = Mistakes(document)
        self.workload_folder = document.workload_folder or document.folder

    def experiment(self) -> Experiment:
        marks = deepcopy(self.document.marks)
        keys = self.mistakes.validate(TopLevel, marks.take(self.document.data), lambda path: path)
        if keys:
            self.mistakes.is_known(("runner",), "runner", keys.runner, self.registry.runners)
        for path, stand_in in _stand_ins(self.document.data, ()):
            self.mistakes.add(
                path, f"{stand_in} stands for something that the post withheld. Put your own there."
            )
        self.mistakes.raise_any()
        assert keys

        runner_class = self.registry.runners[keys.runner]
        workload = self._workload(runner_class, keys.workload, self._locator(("workload",)))
        training = workload and self._workload(
            runner_class, keys.workload | keys.training, self._locator(("training",), fallback="workload")
        )
        hosts = {name: self._host(name, keys.hosts.get(name, {})) for name in [DEFAULT_HOST, *keys.hosts]}
        self.mistakes.is_known(("host",), "host", keys.host, hosts)
        if keys.client_host:
            self.mistakes.is_known(("client_host",), "host", keys.client_host, hosts)
        tables: list[tuple[KeyPath, Table]] = [
            (("variant", n), table) for n, table in enumerate(keys.variant)
        ]
        tables += [
            (("matrix",), table)
            for table in expand_matrix(keys.matrix, self.registry.treatments, self.mistakes)
        ]
        drafts = [
            self._variant(keys, origin, table, runner_class(workload), runner_class(training), list(hosts))
            for origin, table in tables
        ]
        self.mistakes.raise_any()

        variants = _with_implied_factors(_among_the_others([variant for variant in drafts if variant]))
        self._cross_check(keys, variants, [origin for origin, _ in tables])
        self.mistakes.raise_any()
        wanted = {keys.client_host, *(variant.host for variant in variants)}
        used = {name: host for name, host in hosts.items() if host and name in wanted}
        keys = keys.model_copy(
            update={"title": keys.title.replace("{variants}", _listed([v.name for v in variants]))}
        )
        # Of two that declare one name, the treatment in use knows best.
        treatments = [
            *self.registry.treatments.values(),
            *(type(t) for v in variants for t in v.treatments.values()),
        ]
        declared = {name: factor for each in treatments for name, factor in each.declared_factors.items()}
        inputs = self._inputs(variants, marks)
        experiment = Experiment(
            self.document.label, keys, used, variants, marks, declared, self.workload_folder, inputs
        )
        if _shows_a_secret(experiment):
            self.mistakes.add(
                (), "a secret is also in a title, a name or a factor, and those are published. Reword it."
            )
        for key, text in scheduling_mistakes(experiment):
            self.mistakes.add((key,), text)
        for position, key, text in boot_mistakes(experiment):
            self.mistakes.add(self._locator(tables[position][0], fallback="defaults")((key,)), text)
        self.mistakes.raise_any()
        for name, host in used.items():
            host.first_boot = next(iter(boots_on(experiment, name).values()), host.first_boot)
        return experiment

    def _workload(self, runner_class: type[Runner[Any]], table: Table, locate: Locate) -> Options | None:
        return self.mistakes.validate(runner_class.options_model, table, locate, folder=self.workload_folder)

    def _inputs(self, variants: list[Variant], marks: Marks) -> list[NamedInput]:
        # Variants share a workload, but for the few keys that each may set.
        alike = {repr(variant.own_workload): variant for variant in variants}.values()
        runners = [runner for variant in alike for runner in (variant.runner, variant.trainer)]
        try:
            return named_inputs(
                (each for runner in runners for each in runner.inputs()), marks, self.workload_folder
            )
        except Unpublishable as error:
            self.mistakes.add(error.mark, str(error))
            return []

    def _host(self, name: str, table: Table) -> Host[Any] | None:
        kind = table.get("kind", DEFAULT_HOST)
        if not self.mistakes.is_known(("hosts", name, "kind"), "kind of host", kind, self.registry.hosts):
            return None
        host_class = self.registry.hosts[kind]
        options = self.mistakes.validate(host_class.options_model, table, lambda path: ("hosts", name, *path))
        return host_class(options) if options else None

    def _locator(self, origin: KeyPath, fallback: str | None = None) -> Locate:
        """A key is in the table at `origin`, unless it was inherited from the table `fallback`."""

        def locate(path: KeyPath) -> KeyPath:
            own = (*origin, *path)
            if fallback and path and not self.document.has(own) and self.document.has((fallback, *path)):
                return (fallback, *path)
            return own

        return locate

    def _variant(
        self,
        top: TopLevel,
        origin: KeyPath,
        own: Table,
        runner: Runner[Any],
        trainer: Runner[Any],
        hosts: list[str],
    ) -> Variant | None:
        locate = self._locator(origin, fallback="defaults")
        table = merged(spelt_out(top.defaults, self.registry), spelt_out(own, self.registry))
        treatments = {
            name: self._treatment(name, table.pop(name), locate)
            for name in self.registry.treatments
            if name in table
        }
        keys = self.mistakes.validate(VariantKeys, table, locate, list(self.registry.treatments))
        if not keys:
            return None
        if keys.host:
            self.mistakes.is_known(locate(("host",)), "host", keys.host, hosts)
        if keys.workload and runner.options and trainer.options:
            runner, trainer = self._own_runners(top, keys.workload, locate) or (runner, trainer)
        engine, server = self._server(keys.server, runner, top.runner, locate)
        applied = {name: treatment for name, treatment in treatments.items() if treatment}
        self._check_conflicts(applied, server, locate)
        return Variant(
            keys.name, keys.host or top.host, keys.factors, runner, trainer, engine, server, applied
        )

    def _own_runners(self, top: TopLevel, own: Table, locate: Locate) -> list[Runner[Any]]:
        """The runner and the trainer of a variant that has a `workload` table."""
        runner_class = self.registry.runners[top.runner]
        if shared := [key for key in own if key not in runner_class.per_variant]:
            allowed = ", ".join(runner_class.per_variant)
            only = f" A variant may set only {allowed}." if allowed else ""
            self.mistakes.add(locate(("workload", shared[0])), f"this belongs in [workload], for all.{only}")
            return []
        runners = []
        for table in (top.workload | own, top.workload | own | top.training):
            if not (options := self._workload(runner_class, table, lambda at: locate(("workload", *at)))):
                return []
            runners.append(runner_class(options))
        return runners

    def _check_conflicts(
        self, treatments: dict[str, Treatment[Any]], server: Server[Any] | None, locate: Locate
    ) -> None:
        for name, treatment in treatments.items():
            for change in treatment.changes:
                if reason := server and server.refuses(change):
                    self.mistakes.add(locate((name,)), reason)
        builders = [name for name, treatment in treatments.items() if "prefix" in treatment.changes]
        if len(builders) > 1:
            self.mistakes.add(locate((builders[1],)), f"{builders[0]} provides the program too. Keep one.")

    def _treatment(self, name: str, table: Table, locate: Locate) -> Treatment[Any] | None:
        treatment_class = self.registry.treatments[name]
        options = self.mistakes.validate(
            treatment_class.options_model, table, lambda path: locate((name, *path))
        )
        return treatment_class(options) if options else None

    def _server(
        self, table: Table | None, runner: Runner[Any], runner_name: str, locate: Locate
    ) -> tuple[str | None, Server[Any] | None]:
        if not (runner.needs_server or (runner.allows_server and table)):
            if table:
                self.mistakes.add(locate(("server",)), f"the {runner_name} runner uses no server. Remove it.")
            return None, None
        options = dict(table or {})
        engine, place = options.pop("engine", None), locate(("server", "engine"))
        if engine is None:
            self.mistakes.add(place, f"this key is required. {suggest('', self.registry.servers)}")
        if engine is None or not self.mistakes.is_known(place, "engine", engine, self.registry.servers):
            return None, None
        server_class = self.registry.servers[engine]
        valid = self.mistakes.validate(
            server_class.options_model, options, lambda path: locate(("server", *path)), ["engine"]
        )
        return engine, server_class(valid) if valid else None

    def _cross_check(self, keys: TopLevel, variants: list[Variant], origins: list[KeyPath]) -> None:
        if not variants:
            self.mistakes.add((), "there is nothing to compare. Add [[variant]] tables, or a [matrix].")
        names = [variant.name for variant in variants]
        for index, name in enumerate(names):
            if name in names[:index]:
                self.mistakes.add((*origins[index], "name"), f'two variants are named "{name}". Rename one.')
        for base in keys.base:
            self.mistakes.is_known(("base",), "variant", base, names)
        factors = dict.fromkeys(factor for variant in variants for factor in variant.factors)
        for factor in keys.within:
            self.mistakes.is_known(("within",), "factor", factor, factors)


def _stand_ins(value: Any, path: KeyPath) -> Iterator[tuple[KeyPath, str]]:
    """In an experiment that was saved from a post. Titles and names are the author's own words."""
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _stand_ins(item, (*path, key))
    elif (
        isinstance(value, str)
        and path[-1] not in ("title", "caveat", "name", "pattern", "public")
        and (found := STAND_IN.search(value))
    ):
        yield path, found[0]


def _shows_a_secret(experiment: Experiment) -> bool:
    keys = experiment.keys
    labels = [keys.title, keys.caveat or "", keys.series or "", *keys.hosts]
    labels += [label for test in experiment.runner.tests() for label in (test.name, test.group)]
    labels += [
        label for variant in experiment.variants for label in (variant.name, *variant.factors.values())
    ]
    return any(secret in label for secret in filter(None, experiment.marks.secret) for label in labels)


def _listed(names: Sequence[str]) -> str:
    *most, last = names
    return f"{', '.join(most)} and {last}" if most else last


def _shared(one: Table, other: Table) -> Table:
    shared = {}
    for key, value in one.items():
        if value == other.get(key):
            shared[key] = value
        elif isinstance(value, dict) and isinstance(other.get(key), dict) and not is_mark(value):
            shared[key] = _shared(value, other[key])
    return shared


def spelt_out(table: Table, registry: Registry) -> Table:
    """With `malloc = "x"` as a table, so that it merges with `malloc.env` from the defaults."""
    treatments = registry.treatments
    return {
        key: {treatments[key].shorthand: value}
        if key in treatments and not isinstance(value, dict)
        else value
        for key, value in table.items()
    }


def merged(defaults: Table, own: Table) -> Table:
    table = dict(defaults)
    for key, value in own.items():
        both_tables = isinstance(value, dict) and isinstance(defaults.get(key), dict)
        table[key] = merged(defaults[key], value) if both_tables else value
    return table


def _among_the_others(variants: list[Variant]) -> list[Variant]:
    alike = grouped((each for variant in variants for each in variant.treatments.values()), type)
    return [
        replace(
            variant, treatments={n: each.among(alike[type(each)]) for n, each in variant.treatments.items()}
        )
        for variant in variants
    ]


def _with_implied_factors(variants: list[Variant]) -> list[Variant]:
    """Hosts, treatments and workload keys are factors wherever they differ between variants."""
    own = [
        {"host": variant.host}
        | {key: as_text(value) for key, value in variant.own_workload.items()}
        | {n: level for t in variant.treatments.values() for n, level in t.factors().items()}
        for variant in variants
    ]
    implied = {name: [levels.get(name, "none") for levels in own] for factors in own for name in factors}
    varying = {name: levels for name, levels in implied.items() if len(set(levels)) > 1}
    return [
        replace(variant, factors={name: levels[index] for name, levels in varying.items()} | variant.factors)
        for index, variant in enumerate(variants)
    ]
