"""Runs the user's build commands, and says how they are getting on."""

import re
import time
from collections.abc import Mapping
from dataclasses import replace
from importlib.resources import files

from benchreport.api import Command, MeasurementError, Outcome, Shell, Workspace
from benchreport_plugins.treatments.build.options import BuildOptions

_LOG_LINES, _KEPT_CHARACTERS = 40, 2**20
# News comes after this many seconds, and then after that share of the time so far.
_FIRST_NEWS, _NEWS_SHARE = 10, 0.2
# What a package manager needs in order to fetch, and to find its tools. None of it is a compiler's flag.
_PASSED_ON = re.compile(
    r"(?i:(https?|all|no)_proxy)|SSL_CERT_\w+|\w+_CA_(BUNDLE|CERTS)|GIT_SSL_CAINFO|SSH_AUTH_SOCK|JAVA_HOME"
    r"|(PIP|UV)_(\w*INDEX\w*|FIND_LINKS|CERT|CONFIG_FILE|TRUSTED_HOST|CACHE_DIR)|PYENV_(ROOT|VERSION)"
    r"|GO(PROXY|PRIVATE|NO\w+|SUMDB|PATH|ROOT|CACHE|MODCACHE|TOOLCHAIN)"
    r"|CARGO_(HOME|(REGISTRIES|HTTP|NET)_\w+)|RUSTUP_(HOME|TOOLCHAIN)|(?i:npm_config_registry)"
)


def passed_on(shell: Shell) -> dict[str, str]:
    listed = shell.run(Command(["env", "-0"], inherit_env=True)).stdout.split("\0")
    return {
        name: value
        for name, _, value in (each.partition("=") for each in listed)
        if _PASSED_ON.fullmatch(name)
    }


def run_commands(workspace: Workspace, options: BuildOptions, folder: str, env: Mapping[str, str]) -> None:
    shell = workspace.shell
    env = {**env, "JOBS": shell.run(Command(["nproc"], any_core=True)).stdout.strip() or "1"}
    wrapping = [files(__package__).joinpath("wrap_compilers.sh").read_text()] * bool(
        {"ALIGN", "CCACHE_DIR"} & env.keys()
    )
    script = "\n".join(["exec 2>&1; set -e; umask 022", *wrapping, *options.commands])
    command = Command(["sh", "-c", script], options.timeout, passed_on(shell) | env, folder, any_core=True)
    outcome = _followed(workspace, command)
    settings = [f"# {name}={value}" for name, value in env.items()]
    workspace.log("\n".join([*settings, *options.commands, *outcome.output.splitlines()[-_LOG_LINES:]]))
    if not outcome.ok:
        cause = _first_complaint(outcome.output)
        raise MeasurementError(f"The build {outcome.ending}. {cause}".strip(), outcome.output)


def _followed(workspace: Workspace, command: Command) -> Outcome:
    process, began, output, spent = workspace.shell.spawn(command), time.monotonic(), "", 0.0
    try:
        process.close_input()
        while not (
            outcome := process.wait(min(max(_FIRST_NEWS, _NEWS_SHARE * spent), command.timeout - spent))
        ):
            output, spent = (output + process.read(0))[-_KEPT_CHARACTERS:], time.monotonic() - began
            if spent >= command.timeout:
                outcome = process.kill(timed_out=True)
                break
            latest = _last_line(output)
            workspace.say(f"building for {int(spent // 60)}:{int(spent % 60):02}{latest and ': '}{latest}")
        return replace(outcome, stdout=output + outcome.stdout)
    finally:
        process.kill()


def _last_line(output: str) -> str:
    """Whole, since a secret that was cut in two could not be hidden."""
    return next(reversed(output.rpartition("\n")[0].strip().splitlines()), "").strip()


def _first_complaint(output: str) -> str:
    """Of the output's end, since configure reports much that is not found, and flags have "error" in them."""
    lines = output.splitlines()[-5 * _LOG_LINES :]
    for before, line in zip(["", *lines], lines, strict=False):
        if re.search(r"\berror(\[\w+\])?:|^(fatal|ERROR):|^CMake Error|: not found$|No such file", line):
            return line[:300]
        # make names only the target; the reason is what the recipe last said.
        if re.match(r"g?make\S* \*\*\*", line):
            return (before if "Error" in line and before else line)[:300]
    return _last_line(output)[:300]
