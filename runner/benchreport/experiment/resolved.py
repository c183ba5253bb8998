"""An experiment with every default filled in, in the shape of its TOML."""

from typing import Any

from benchreport.api import Options
from benchreport.experiment.marks import KeyPath
from benchreport.experiment.schema import Experiment, Table, Variant
from benchreport.results.model import LENGTHS


def public_form(experiment: Experiment) -> tuple[Table, dict[str, str]]:
    """The form that is stored, and the private values that it leaves out, each with its stand-in."""
    private: dict[str, str] = {}
    return _resolve(experiment, {"private": private}), private


def readers_form(experiment: Experiment) -> Table:
    """The public form, with what a reader can use in place of a stand-in: a file's name, or a public URL."""
    marks = experiment.marks
    urls = {text: text for text in marks.public if ":" in text and not text.startswith("/")}
    names = {str(each.given.path): each.name for each in experiment.inputs}
    table = _resolve(experiment, {"private": {}, "shown": urls | marks.clones})
    # A workload's file is a reader's only there: elsewhere its path may be that of a source or a password.
    with_names = _resolve(experiment, {"private": {}, "shown": names})
    return table | {key: with_names[key] for key in ("workload", "training") if key in table}


def private_form(experiment: Experiment) -> Table:
    """One that loads as the same experiment on this machine, wherever its file has gone."""
    table, options = _resolve(experiment, None), experiment.runner.options
    table |= experiment.keys.model_dump(mode="json", include={"keep_data"})
    unlisted = [name for name, field in type(options).model_fields.items() if field.exclude]
    table["workload"] |= {name: getattr(options, name) for name in unlisted}
    return table


def exact_form(experiment: Experiment) -> dict[str, Any]:
    """Everything that decides what is measured, by dotted key, to tell whether a run may resume."""
    table = _resolve(experiment, None)
    table["variant"] = {
        variant.name: resolved | {"position": position, "files": [p.identity() for p in variant.plugins]}
        for position, (variant, resolved) in enumerate(
            zip(experiment.variants, table["variant"], strict=True)
        )
    }
    return flattened(table)


def _resolve(experiment: Experiment, context: dict[str, Any] | None) -> Table:
    def dump(options: Options, *, is_guest: bool = False, **more: Any) -> Table:
        own = None if context is None else context | {"is_guest": is_guest}
        table = options.model_dump(mode="json", exclude_none=True, context=own, **more)
        return {key: value for key, value in table.items() if value not in ({}, [])}

    first = experiment.variants[0].own_workload
    varied = {
        key for v in experiment.variants for key, value in v.own_workload.items() if value != first[key]
    }

    def resolve_variant(variant: Variant) -> Table:
        table: Table = {"name": variant.name}
        if variant.host != experiment.keys.host:
            table["host"] = variant.host
        if variant.factors:
            table["factors"] = variant.factors
        if varied:
            table["workload"] = dump(variant.runner.options, include=varied)
        if variant.server:
            table["server"] = {"engine": variant.engine} | dump(variant.server.options)
        is_guest = experiment.hosts[variant.host].is_guest
        return table | {
            name: dump(each.options, is_guest=is_guest) for name, each in variant.treatments.items()
        }

    table = dump(experiment.keys, exclude={"hosts", "workload", "training", "defaults", "matrix", "variant"})
    del table["draft"]  # a state of the post, which `publish` changes
    del table["keep_data"]  # it changes nothing that is measured
    if table["profile"] == "auto":
        del table["profile"]  # so that a run from before there were profiles can resume
    table["base"] = experiment.bases if len(experiment.bases) > 1 else experiment.bases[0]
    declared = {
        name: dump(host.options) for name, host in experiment.hosts.items() if name in experiment.keys.hosts
    }
    if declared:
        table["hosts"] = declared
    if experiment.keys.host not in declared:
        del table["host"]
    # Written out, a default would take the choice away from a run that repeats this one.
    chosen = {*LENGTHS} - experiment.keys.workload.keys() if experiment.keys.budget else set()
    table["workload"] = dump(experiment.runner.options, exclude=varied | chosen)
    if experiment.keys.training:
        trained = dump(experiment.variants[0].trainer.options)
        table["training"] = {key: value for key, value in trained.items() if key in experiment.keys.training}
    return table | {"variant": [resolve_variant(variant) for variant in experiment.variants]}


def leaves(table: Table, path: KeyPath = ()) -> dict[KeyPath, Any]:
    found: dict[KeyPath, Any] = {}
    for key, value in table.items():
        found |= leaves(value, (*path, key)) if isinstance(value, dict) else {(*path, key): value}
    return found


def flattened(table: Table) -> Table:
    """By dotted key."""
    return {".".join(map(str, path)): value for path, value in leaves(table).items()}
