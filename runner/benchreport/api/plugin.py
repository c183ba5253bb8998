"""What all kinds of plugin share."""

from abc import ABC
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Generic, Literal, TypeVar, get_args

from benchreport.api.options import Options
from benchreport.api.shell import Shell
from benchreport.results.model import Told

PluginOptions = TypeVar("PluginOptions", bound=Options)


@dataclass(frozen=True)
class Problem:
    """Something missing on a host. `packages` are the Debian names of what would cure it."""

    text: str
    cure: str = ""
    packages: tuple[str, ...] = ()


@dataclass(frozen=True)
class Check:
    """Evidence from the live system that something asked for is in effect."""

    name: str
    status: Literal["passed", "adjusted", "failed"]
    detail: str

    @classmethod
    def that(cls, name: str, holds: bool, detail: str) -> "Check":
        return cls(name, "passed" if holds else "failed", detail)


@dataclass(frozen=True)
class Caution:
    """A warning about numbers that are kept. `text` is a whole sentence."""

    # The tl;dr tells all of one kind together.
    kind: str
    text: str
    # Where in the tl;dr: "first", "early", "last" (the usual), or "setup" for not at all.
    told: Told | None = None
    # The tl;dr's words for its kind, a clause that " during TEST" can follow. Default: the first text.
    summary: str | None = None


@dataclass(frozen=True)
class Setup:
    """Where treatments meet: everything about a variant that one of them may change."""

    workdir: str
    # For the measured process alone, never the load generator.
    env: Mapping[str, str] = field(default_factory=dict)
    prefix: str | None = None
    boot: Sequence[str] = ()


@dataclass(frozen=True)
class Listen:
    """The one address at which a server admits a client, and only with this password."""

    address: str
    port: int
    password: str = field(repr=False)


@dataclass(frozen=True)
class Workspace:
    """One variant's place on a host. Everything in it is removed when the run ends."""

    shell: Shell
    setup: Setup
    # Lasts for the whole run, while `setup.workdir` is restored for each round.
    scratch: str
    # A folder with a path short enough for a Unix socket.
    sockets: str
    # A random word for this run. Put it in the name of anything made outside these folders.
    owner: str
    # Installs conda-forge packages, such as "postgresql=17", and gives their prefix on the host.
    fetch: Callable[[Sequence[str]], str]
    # Adds text to the raw log.
    log: Callable[[str], None]
    variant: str = ""
    factors: Mapping[str, str] = field(default_factory=dict)
    # For a server whose client has a host of its own. Without it, a server opens no port.
    listen: Listen | None = None
    # Shows a line on the terminal, as news of a long step.
    say: Callable[[str], None] = field(default=lambda text: None)


class Plugin(ABC, Generic[PluginOptions]):
    """Subclass a kind with your options model, as in `Runner[MyOptions]`."""

    options_model: ClassVar[type[Options]] = Options

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        for base in cls.__dict__.get("__orig_bases__", ()):
            for argument in get_args(base):
                if isinstance(argument, type) and issubclass(argument, Options):
                    cls.options_model = argument

    def __init__(self, options: PluginOptions) -> None:
        self.options = options

    def examine(self, shell: Shell) -> Sequence[Problem]:
        """What the host lacks. Changes nothing."""
        return ()

    def downloads(self) -> Sequence[str]:
        """The conda-forge packages it will fetch, for `doctor --fix` and `--dry-run`."""
        return ()

    def secrets(self) -> Sequence[str]:
        """Passwords to keep out of every log and message."""
        return ()

    def identity(self) -> str:
        """Anything beyond its options that must not change before a run resumes, such as a script's text."""
        return ""
