import sys
from pathlib import Path
from typing import Annotated

import typer


def warn_of_old_theme(site: Path) -> None:
    from benchreport.provision.theme import is_outdated

    if (site / "hugo.toml").exists() and is_outdated(site):
        fix = "Run `benchreport init --upgrade`."
        print(
            f"warning: the site's theme is older than its posts, so a download may be missing. {fix}",
            file=sys.stderr,
        )


def command(
    runs: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[RUN]...", help="A run's name or folder. Left out: every run with a stale post."
        ),
    ] = None,
    standalone: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Write one run's post as an HTML file that needs no other."),
    ] = None,
) -> None:
    """Write posts and series pages again from the stored data."""
    if standalone:
        _write_standalone(runs or [], standalone)
        return
    from benchreport.errors import BenchreportError
    from benchreport.report.publishing import is_stale, orphans, update_series, write_post
    from benchreport.report.vega import provide_vega
    from benchreport.results.store import find_run, run_folders

    site = Path()
    warn_of_old_theme(site)
    for bundle in [] if runs else orphans(site):
        print(f"warning: {bundle} has no run in data/. Delete it to take it off the site.", file=sys.stderr)
    fresh: set[Path] = set()
    if runs:
        folders = list(dict.fromkeys(find_run(site, run) for run in runs))
    elif every := run_folders(site):
        provide_vega(site)
        folders = [folder for folder in every if is_stale(site, folder)]
        fresh = set(every) - set(folders)
        if not folders:
            print("Every post is up to date.", file=sys.stderr)
    else:
        folders = []
        print("There are no runs in data/. Make one with `benchreport run`.", file=sys.stderr)

    failed = False
    for folder in folders:
        try:
            print(write_post(site, folder), flush=True)
        except BrokenPipeError:
            raise
        except (BenchreportError, OSError) as error:
            print(f"error: {error}", file=sys.stderr)
            failed = True
        except Exception as error:
            # Data that is valid but makes no sense must not cost the other runs their posts either.
            print(f"error: {folder}: its post could not be written ({error!r}).", file=sys.stderr)
            failed = True
    for page in update_series(site, fresh):
        print(f"Wrote the series page {page}.", file=sys.stderr)
    if failed:
        raise typer.Exit(2)


def _write_standalone(runs: list[str], file: Path) -> None:
    from benchreport.errors import InputError
    from benchreport.provision.standalone import build_standalone
    from benchreport.results.store import find_run

    if len(runs) != 1:
        raise InputError(
            f"--standalone takes one run, and was given {len(runs) or 'none'}. "
            "Run `benchreport post RUN --standalone FILE`; `benchreport list` has the names."
        )
    post = build_standalone(Path(), find_run(Path(), runs[0]))
    try:
        file.write_text(post.html, encoding="utf-8")
    except OSError as error:
        raise InputError(
            f"--standalone: {file} can't be written ({error.strerror}). Name a file in a folder of yours."
        ) from None
    for address in post.left_out:
        print(
            f"warning: {file} lacks the image {address}. Put a copy beside notes.md, and use that.",
            file=sys.stderr,
        )
    print(file)
