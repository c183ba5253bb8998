"""Makes a folder into a site."""

import shutil
from collections.abc import Iterator
from pathlib import Path

_THEME = ("hugo.toml", "netlify.toml", "layouts", "site")
# The generator writes this into a site along with its first post.
_GENERATED = Path("site/assets/vendor")
_IGNORED = ["/.benchreport/", "/public/", "/resources/", ".hugo_build.lock"]


def create_site(target: Path, experiment: Path) -> list[Path]:
    """Add what is missing and overwrite nothing. Gives the existing files that differ from ours."""
    kept = []
    for source, relative in [*_theme_files(), (experiment, Path("benchreport.toml"))]:
        path = target / relative
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, path)
        elif path.read_bytes() != source.read_bytes():
            kept.append(relative)
    for folder in ("content/posts", "data"):
        (target / folder).mkdir(parents=True, exist_ok=True)

    ignore = target / ".gitignore"
    present = ignore.read_bytes() if ignore.exists() else b""
    if absent := [line for line in _IGNORED if line.encode() not in present.splitlines()]:
        separator = b"\n" if present and not present.endswith(b"\n") else b""
        ignore.write_bytes(present + separator + "".join(f"{line}\n" for line in absent).encode())
    return kept


def _theme_files() -> Iterator[tuple[Path, Path]]:
    package = Path(__file__).resolve().parents[1]
    # A wheel carries the theme. In a checkout, the repository is itself the site.
    root = package / "theme" if (package / "theme").is_dir() else package.parents[1]
    for name in _THEME:
        for path in sorted([root / name, *(root / name).rglob("*")]):
            if path.is_file() and not path.relative_to(root).is_relative_to(_GENERATED):
                yield path, path.relative_to(root)
