"""Runs a variant's workload unmeasured, for a treatment to learn from."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace

from benchreport.api import Bench, MeasurementError, Setup, Shell, Training, Workspace
from benchreport.api.runner import Watch
from benchreport.experiment.schema import Variant

_NAMED_TESTS = 5


def unwatched(shell: Shell) -> Watch:
    return lambda command, *, begins_at="": shell.run(command)


def training(variant: Variant, workspace: Workspace, seed: int) -> Training:
    trainer, server = variant.trainer, variant.server

    @contextmanager
    def bench(place: Workspace) -> Iterator[Bench]:
        # A program writes its profile only as it exits cleanly.
        with server.serve(place, keep=True) if server else nullcontext() as database:
            yield Bench(place, database, seed, unwatched(place.shell))

    def run(setup: Setup, loaded: Callable[[], None]) -> None:
        place = replace(workspace, setup=setup)
        place.log("# Training")
        place.shell.script('mkdir -m 711 -- "$1"', setup.workdir)
        try:
            trainer.install(place)
            if server:
                server.install(place)
            with bench(place) as loading:
                trainer.prepare(loading)
                if loading.database:
                    loading.database.settle(trainer.settle_seconds())
            loaded()
            with bench(place) as testing:
                for test in trainer.tests():
                    trainer.measure(testing, test)
        except MeasurementError as error:
            raise MeasurementError(f"Training failed. {error}", error.log) from None
        place.shell.script('rm -rf -- "$1"', setup.workdir, timeout=3600)

    options = [plugin.options.model_dump(mode="json") for plugin in (trainer, server) if plugin]
    # A command's arguments may hold the variant's name or its factors' levels.
    written = json.dumps(options, sort_keys=True)
    used = {
        name: text
        for name, text in {**variant.factors, "variant": variant.name}.items()
        if f"{{{name}}}" in written
    }
    return Training(json.dumps([written, used, trainer.identity(), seed]), _describe(variant), run)


def _describe(variant: Variant) -> str:
    def names(tests: list[str]) -> str:
        return ", ".join(tests) if len(tests) <= _NAMED_TESTS else f"{len(tests)} tests"

    measured, trained = (
        list(dict.fromkeys(test.name for test in runner.tests()))
        for runner in (variant.runner, variant.trainer)
    )
    asked, used = variant.runner.options.model_dump(), variant.trainer.options.model_dump()
    if asked == used:
        return f"the measured workload ({names(trained)})"
    changes = [
        f"{key} = {value}" for key, value in used.items() if value != asked[key] and type(value) is int
    ]
    scope = "a variation of the measured workload" if trained == measured else "another workload"
    return f"{scope} ({'; '.join([names(trained), *changes])})"
