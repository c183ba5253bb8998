"""Gives the measured process another allocator."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import PurePosixPath
from typing import Any, Self

from pydantic import field_validator, model_validator

from benchreport.api import (
    Caution,
    Command,
    Factor,
    HostPath,
    Inspection,
    LiveProcess,
    MeasurementError,
    Options,
    Problem,
    Setup,
    Shell,
    Text,
    Training,
    Treatment,
    Workspace,
    suggest,
)
from benchreport_plugins.treatments.malloc.allocators import ALLOCATORS
from benchreport_plugins.treatments.malloc.libraries import debian_package, installed_library, provide_library
from benchreport_plugins.treatments.malloc.proof import check_allocator

_COMPLAINT = re.compile(r".*(ld\.so|error while loading|not found|Invalid conf|Malformed conf|Conf string).*")


class MallocOptions(Options):
    name: Text | None = None
    """glibc, jemalloc, tcmalloc or mimalloc. The host's library is used, or else one is fetched."""
    library: HostPath | None = None
    """A library of your own."""
    env: dict[str, Text] = {}
    """Tuning, such as MALLOC_ARENA_MAX or MALLOC_CONF."""

    @model_validator(mode="before")
    @classmethod
    def _path_as_name(cls, table: Any) -> Any:
        if isinstance(table, dict) and re.search(r"/|\.so\b", str(table.get("name", ""))):
            return table | {"name": None, "library": table["name"]}
        return table

    @field_validator("name")
    @classmethod
    def _known(cls, name: str | None) -> str | None:
        if name is not None and name not in ALLOCATORS:
            raise ValueError(f'unknown allocator "{name}". {suggest(name, ALLOCATORS)}')
        return name

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if bool(self.name) == bool(self.library):
            raise ValueError("give either an allocator's `name` or a `library`.")
        known = ALLOCATORS[self.name].tuning if self.name else ("*",)
        for variable in self.env:
            if not re.fullmatch(r"(?!LD_)[A-Za-z_]\w*", variable):
                raise ValueError(f'"{variable}" is not a tuning variable. Remove it.')
            # An allocator ignores what it doesn't know, and the variant would be an untuned one.
            if not any(fnmatchcase(variable, pattern) for pattern in known):
                raise ValueError(f"{self.name} does not read {variable}. {suggest(variable, known)}")
        return self


class MallocTreatment(Treatment[MallocOptions]):
    """Another allocator for the measured process, proved from that process."""

    changes = frozenset({"env"})
    declared_factors = {"malloc": Factor(levels="names", memory=True, subject="allocator")}

    _library: str | None = None
    _to_fetch: str | None = None
    _origin = ""
    _cautions: Sequence[Caution] = ()

    def factors(self) -> Mapping[str, str]:
        name = self.options.name or PurePosixPath(self.options.library or "").name
        return {"malloc": " ".join([name, *(f"{key}={value}" for key, value in self.options.env.items())])}

    def examine(self, shell: Shell) -> Sequence[Problem]:
        name, library = self.options.name, self.options.library
        if library and not shell.run(Command(["test", "-f", shell.expand(library)])).ok:
            return [Problem(f"There is no library {library}.", "Correct the variant's malloc.")]
        if (
            name
            and name != "glibc"
            and not installed_library(shell, name)
            and not debian_package(shell, name)
        ):
            self._to_fetch = ALLOCATORS[name].conda_package
            if not self._to_fetch:
                return [Problem(f"{name} is not installed.", packages=(f"lib{name}-dev",))]
        return []

    def downloads(self) -> Sequence[str]:
        return [self._to_fetch] if self._to_fetch else []

    def install(self, workspace: Workspace, training: Training) -> None:
        shell, name = workspace.shell, self.options.name
        for problem in self.examine(shell):
            cure = problem.cure or "`benchreport doctor --fix` installs it."
            raise MeasurementError(f"{problem.text} {cure}", kind="check")
        if name == "glibc":
            self._origin = shell.script("getconf GNU_LIBC_VERSION 2>/dev/null; :") or "glibc"
            return
        self._library, self._origin, self._cautions = provide_library(workspace, name, self.options.library)
        trial = shell.run(Command(["env", *(f"{k}={v}" for k, v in self._env.items()), "sh", "-c", ":"]))
        if (complaint := _COMPLAINT.search(trial.stderr)) or not trial.ok:
            reason = complaint[0] if complaint else f"a shell {trial.ending} under it."
            raise MeasurementError(f"The allocator can't be used: {reason}", trial.stderr, "check")

    @contextmanager
    def apply(self, workspace: Workspace) -> Iterator[Setup]:
        yield replace(workspace.setup, env={**workspace.setup.env, **self._env})

    def prove(self, workspace: Workspace, process: LiveProcess) -> Inspection:
        check = check_allocator(workspace.shell, process, self._library, self._env)
        return Inspection(facts={"allocator": self._origin}, checks=[check], cautions=self._cautions)

    @property
    def _env(self) -> dict[str, str]:
        # Empty for glibc, so that a preload in the user's own environment can't stand in for it.
        return {"LD_PRELOAD": self._library or "", **self.options.env}
