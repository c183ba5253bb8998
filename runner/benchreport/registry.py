"""Finds the installed plugins. The built-in ones arrive by the same entry point as anyone's."""

from dataclasses import dataclass, field
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any

import pluggy

from benchreport import hookspecs
from benchreport.api import Host, Reader, Runner, Server, Treatment
from benchreport.errors import InputError


@dataclass(frozen=True)
class Registry:
    runners: dict[str, type[Runner[Any]]] = field(default_factory=dict)
    servers: dict[str, type[Server[Any]]] = field(default_factory=dict)
    treatments: dict[str, type[Treatment[Any]]] = field(default_factory=dict)
    hosts: dict[str, type[Host[Any]]] = field(default_factory=dict)
    readers: dict[str, type[Reader]] = field(default_factory=dict)
    recipes: dict[str, Path] = field(default_factory=dict)

    def classes(self) -> dict[str, dict[str, Any]]:
        return {
            "runner": self.runners,
            "server": self.servers,
            "treatment": self.treatments,
            "host": self.hosts,
            "reader": self.readers,
        }


def load_registry() -> Registry:
    modules = {}
    for entry in entry_points(group=hookspecs.PROJECT):
        try:
            modules[entry.value] = entry.load()
        except Exception as error:
            raise InputError(
                f'The plugin "{entry.value}" failed to load: {error!r}. Upgrade or uninstall its package.'
            ) from None
    return collect(modules)


def collect(modules: dict[str, Any]) -> Registry:
    manager = pluggy.PluginManager(hookspecs.PROJECT)
    manager.add_hookspecs(hookspecs)
    try:
        for name, module in modules.items():
            manager.register(module, name)
        manager.check_pending()
    except pluggy.PluginValidationError as error:
        raise InputError(
            f"A plugin has a hook that benchreport doesn't: {error}. Fix or uninstall it."
        ) from None

    registry = Registry()
    for kind, found in registry.classes().items():
        getattr(manager.hook, f"benchreport_{kind}s")(register=_Registrar(kind, found))
    add_recipe = _Registrar("recipe", registry.recipes)
    for module in modules.values():
        for folder in getattr(module, "__path__", ()):
            for path in sorted(Path(folder).glob("recipes/*.toml")):
                add_recipe(path.stem, path)
    return registry


@dataclass(frozen=True)
class _Registrar:
    kind: str
    found: dict[str, Any]

    def __call__(self, name: str, item: Any) -> None:
        if name in self.found:
            raise InputError(
                f'Two plugins offer a {self.kind} named "{name}": {self.found[name]} and {item}. Uninstall one.'
            )
        self.found[name] = item
