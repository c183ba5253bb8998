"""Builds one post by itself, with the theme, in a site that lasts only as long as that takes."""

import os
import shutil
import subprocess
import tomllib
from pathlib import Path

from benchreport.errors import InputError
from benchreport.provision.hugo import examine_hugo
from benchreport.provision.single_file import SingleFile
from benchreport.provision.theme import bundled_theme, install_theme
from benchreport.report.publishing import bundle_of, write_post
from benchreport.temporary import temporary_folder

# What a site may have added to the theme for its author's notes and its own look.
_ADDITIONS = ("layouts/_shortcodes", "site/assets/css")


def build_standalone(site: Path, folder: Path) -> SingleFile:
    """The post of the run in `folder`. `site` is only read, and need not be a site."""
    if problem := examine_hugo():
        raise InputError(f"--standalone needs Hugo. {problem.text} Run `benchreport doctor --fix`.")
    settings = _settings(site)
    with temporary_folder() as scratch:
        bundle = bundle_of(scratch, folder)
        shutil.copytree(folder, scratch / "data" / bundle.name, ignore=shutil.ignore_patterns("raw"))
        _copy(bundle_of(site, folder), bundle)
        # Before there is a theme, to which it would add Vega.
        write_post(scratch, folder)
        for name in _ADDITIONS:
            _copy(site / name, scratch / name)
        # This release's theme, since an older one would leave parts of the post out.
        theme = bundled_theme()
        for name in theme:
            (scratch / name).unlink(missing_ok=True)
        install_theme(scratch, theme)
        _build(scratch, site, settings.get("title"))
        (page,) = scratch.glob("public/posts/*/index.html")
        return SingleFile(page, [scratch / "public", site / "site/static"], settings.get("baseurl", ""))


def _settings(site: Path) -> dict[str, str]:
    """Hugo's keys are the same in either case."""
    path = site / "hugo.toml"
    if not path.exists():
        return {}
    try:
        settings = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except ValueError as error:
        raise InputError(f"{path}: {error}. Correct it, since it has the site's title and address.") from None
    return {key.lower(): value for key, value in settings.items() if isinstance(value, str)}


def _copy(source: Path, target: Path) -> None:
    if source.is_dir():
        shutil.copytree(source, target, ignore_dangling_symlinks=True)


def _build(scratch: Path, site: Path, title: str | None) -> None:
    # The user's own HUGO_ variables are meant for their site, and could send the pages there.
    environment = {name: value for name, value in os.environ.items() if not name.startswith("HUGO")}
    environment |= {"HUGO_PARAMS_STANDALONE": "true", "HUGO_IGNORELOGS": "no-base-url"}
    if title:
        environment["HUGO_TITLE"] = title
    command = ["hugo", "build", "--buildDrafts", "--cacheDir", str(scratch / "cache")]
    done = subprocess.run(command, cwd=scratch, env=environment, capture_output=True, text=True)
    if done.returncode:
        said = done.stderr.strip().replace(str(scratch), str(site.resolve()))
        raise InputError(f"Hugo could not build the post. Correct what it names:\n{said}")
