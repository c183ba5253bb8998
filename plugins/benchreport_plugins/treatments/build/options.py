"""A variant's `build` table."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from benchreport.api import Count, FilePath, Many, Options, Origin, Text

_URL = re.compile(r"\w+://|[\w.-]+@[\w.-]+:")


class BuildOptions(Options):
    source: FilePath | None = None
    """A folder or an archive. With `revision`, a git repository."""
    git: Origin | None = None
    """A git URL. One given as `source` is taken as this."""
    revision: Annotated[Text, Field(pattern=r"^\w[\w./+@^~-]*$")] | None = None
    """A branch, tag or commit. Default: HEAD."""
    debian: Annotated[Text, Field(pattern=r"^[a-z0-9][a-z0-9.+-]+$")] | None = None
    """A source package of the host's Debian or Ubuntu. Its upstream source is used, without patches."""
    commands: Annotated[Many[Text], Field(min_length=1)]
    """Shell commands that build in the source folder and install into $PREFIX."""
    compiler: Text | None = None
    """gcc or clang, perhaps with a version as in gcc-13, on the host's PATH. Default: gcc."""
    opt: Text | None = None
    """O0, O1, O2, O3, Os, Og or Ofast. Default: O2, or the project's own if no flag is asked for."""
    flags: Text = ""
    """More compiler flags."""
    lto: bool = False
    """Link-time optimisation."""
    native: bool = False
    """-march=native."""
    pgo: bool = False
    """Profile-guided optimisation, trained on the experiment's workload."""
    align: Literal[16, 32, 64, 128] | None = None
    """Aligns functions and loops to this many bytes, which moves the code without changing it."""
    timeout: Count = 4 * 3600
    """Seconds that one build may take."""
    clean: bool | None = None
    """Leaves out of a repository's folder what git ignores. Default: if another variant names a revision."""

    @model_validator(mode="before")
    @classmethod
    def _url_as_source(cls, table: Any) -> Any:
        if isinstance(table, dict) and "git" not in table and _URL.match(str(table.get("source", ""))):
            return table | {"source": None, "git": table["source"]}
        return table

    @field_validator("git")
    @classmethod
    def _safe_url(cls, url: str | None) -> str | None:
        if url and re.match(r"https?://[^/]*@|\w+://[^/]*:[^/]*@", url):
            raise ValueError(
                "a password or token in a URL would reach a command line. Use a git credential helper."
            )
        if url and not _URL.match(url):
            raise ValueError(
                "this takes a URL. For a repository on this machine, use `source` and `revision`."
            )
        return url

    @field_validator("source")
    @classmethod
    def _existing(cls, path: str | None) -> str | None:
        if path and not Path(path).exists():
            raise ValueError(
                f"there is no {path}. Give a folder or an archive, from the experiment's folder."
            )
        return path

    @field_validator("compiler")
    @classmethod
    def _known_compiler(cls, compiler: str | None) -> str | None:
        if compiler is not None and not re.fullmatch(r"([\w.]+-)*(gcc|clang)(-[\d.]+)?", compiler):
            raise ValueError(f'"{compiler}" is neither gcc nor clang. Name one on PATH, such as "clang-18".')
        return compiler

    @field_validator("opt")
    @classmethod
    def _known_level(cls, level: str) -> str:
        if not (found := re.fullmatch(r"-?O?([0-3sgz]|fast)", level)):
            raise ValueError(f'"{level}" is not a level. Choose from: O0, O1, O2, O3, Os, Og, Ofast.')
        return f"O{found[1]}"

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if sum(map(bool, (self.source, self.git, self.debian))) != 1:
            raise ValueError("give exactly one of `source`, `git` and `debian`.")
        if self.debian and self.revision:
            raise ValueError("a Debian source package has no `revision`. Remove it.")
        if self.pgo and self.level == "O0":
            raise ValueError("at O0 the compiler uses no profile. Exclude this combination.")
        return self

    @property
    def is_working_tree(self) -> bool:
        """Whether it is checked out as a revision would be, with the folder's changes on top."""
        return bool(self.clean and self.source and not self.revision and Path(self.source, ".git").exists())

    @property
    def level(self) -> str | None:
        """The optimisation level in force. Any CFLAGS replace a project's default, which held its -O2."""
        in_flags = re.findall(r"(?<!\S)-(O\w*)", self.flags)
        implied = "O2" if self.lto or self.native or self.pgo or self.flags else None
        return in_flags[-1] if in_flags else self.opt or implied
