"""Which allocator a live process uses. A wrong LD_PRELOAD prints one line and runs on glibc."""

import re
from collections.abc import Mapping
from pathlib import PurePosixPath

from benchreport.api import Check, Command, LiveProcess, Shell
from benchreport_plugins.treatments.malloc.allocators import ALLOCATORS

_LOADER = re.compile(r"ld(-linux[\w-]*\.so\.\d|64\.so\.\d|-2\.\d+\.so)")
_MALLOC_BINDING = re.compile(r"binding file .* \[\d+\] to (.*) \[\d+\]: normal symbol `malloc'")
# Asked this way the loader resolves every symbol and says where it went, without running the program.
_TRACE = {"LD_TRACE_LOADED_OBJECTS": "1", "LD_WARN": "1", "LD_BIND_NOW": "1", "LD_DEBUG": "bindings"}


def check_allocator(shell: Shell, process: LiveProcess, library: str | None, env: Mapping[str, str]) -> Check:
    """`library` is the real path of what was preloaded, or None for glibc's own."""
    program = _name(process.executable)
    problem = _problem(shell, process, library, env)
    expected = _name(library) if library else "glibc"
    return Check.that(
        "allocator", not problem, problem or f"{program} has {expected} mapped, and its malloc is that one."
    )


def _problem(shell: Shell, process: LiveProcess, library: str | None, env: Mapping[str, str]) -> str | None:
    program = _name(process.executable)
    loader = next((file for file in process.files if _LOADER.fullmatch(_name(file))), None)
    if not loader:
        return f"{program} is not dynamically linked with glibc, so its allocator can't be chosen."
    if library and library not in process.files:
        return f"{program} did not load {_name(library)}."
    # A server may overwrite its environment to set its title, and then shows none of it.
    if process.env and (lost := [name for name, value in env.items() if process.env.get(name) != value]):
        return f"{' and '.join(lost)} did not reach {program}."

    provider = _malloc_provider(shell, loader, process, env)
    if provider != library and (library or not ALLOCATORS["glibc"].file.fullmatch(_name(provider))):
        source = "its own code" if provider == process.executable else _name(provider)
        why = f": {_name(library)} doesn't provide one" if library and provider != process.executable else ""
        return f"{program} takes malloc from {source}{why}."
    for name, allocator in ALLOCATORS.items():
        if not allocator.signature:
            continue
        # It may be called by a private name, as Rust programs do, and then malloc says nothing.
        if shell.run(Command(["grep", "-qaF", "--", allocator.signature, process.executable], 300)).ok:
            return f"{program} has {name} linked in."
        if not library and any(allocator.file.fullmatch(_name(file)) for file in process.files):
            return f"{program} loads {name} by itself."
    return None


def _malloc_provider(shell: Shell, loader: str, process: LiveProcess, env: Mapping[str, str]) -> str:
    search = {name: value for name, value in process.env.items() if name in ("LD_PRELOAD", "LD_LIBRARY_PATH")}
    settings = [f"{name}={value}" for name, value in {**env, **search, **_TRACE}.items()]
    traced = shell.run(Command(["env", *settings, loader, process.executable], 300))
    # The C library calls malloc too, so there is always a binding.
    providers = _MALLOC_BINDING.findall(traced.stderr)
    return shell.output("readlink", "-f", max(providers, key=providers.count)) if providers else "nowhere"


def _name(path: str) -> str:
    return PurePosixPath(path).name
