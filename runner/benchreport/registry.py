"""Finds the installed plugins. The built-in ones arrive by the same entry point as anyone's."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any

import pluggy

from benchreport import hookspecs
from benchreport.api import Host, Reader, Runner, Server, Treatment
from benchreport.errors import InputError


class Registry:
    """Plugin classes by name. A kind's hook is called when that kind is first wanted."""

    def __init__(self, modules: Mapping[str, object]) -> None:
        self._modules = modules
        self._manager = pluggy.PluginManager(hookspecs.PROJECT)
        self._manager.add_hookspecs(hookspecs)
        try:
            for name, module in modules.items():
                self._manager.register(module, name)
            self._manager.check_pending()
        except pluggy.PluginValidationError as error:
            raise InputError(
                f"A plugin doesn't fit benchreport's hooks: {error}. Fix or uninstall it."
            ) from None

    @cached_property
    def runners(self) -> dict[str, type[Runner[Any]]]:
        return self._collect("runner")

    @cached_property
    def servers(self) -> dict[str, type[Server[Any]]]:
        return self._collect("server")

    @cached_property
    def treatments(self) -> dict[str, type[Treatment[Any]]]:
        return self._collect("treatment")

    @cached_property
    def hosts(self) -> dict[str, type[Host[Any]]]:
        return self._collect("host")

    @cached_property
    def readers(self) -> dict[str, type[Reader]]:
        return self._collect("reader")

    @cached_property
    def recipes(self) -> dict[str, Path]:
        """The TOML files in each plugin package's recipes folder."""
        register = _Registrar("recipe", {})
        for module in self._modules.values():
            for folder in getattr(module, "__path__", ()):
                for path in sorted(Path(folder).glob("recipes/*.toml")):
                    register(path.stem, path)
        return register.found

    def _collect(self, kind: str) -> dict[str, Any]:
        register = _Registrar(kind, {})
        getattr(self._manager.hook, f"benchreport_{kind}s")(register=register)
        return register.found


def load_registry(*extra: object) -> Registry:
    modules = {repr(module): module for module in extra}
    for entry in entry_points(group=hookspecs.PROJECT):
        try:
            modules[entry.value] = entry.load()
        except Exception as error:
            raise InputError(
                f'The plugin "{entry.value}" failed to load: {error!r}. Upgrade or uninstall its package.'
            ) from None
    return Registry(modules)


@dataclass(frozen=True)
class _Registrar:
    kind: str
    found: dict[str, Any]

    def __call__(self, name: str, item: Any) -> None:
        if name in self.found:
            raise InputError(
                f'Two plugins offer a {self.kind} named "{name}": {self.found[name]} and {item}. '
                "Uninstall one."
            )
        self.found[name] = item
