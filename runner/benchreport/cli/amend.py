from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from benchreport.cli.retract import RunName
from benchreport.errors import InputError, as_unicode, suggest

if TYPE_CHECKING:
    from benchreport.results.model import Run


def command(
    run: RunName,
    title: Annotated[str | None, typer.Option(metavar="T", help="The post's new title.")] = None,
    rename: Annotated[list[str] | None, typer.Option(metavar="OLD=NEW", help="A variant's new name.")] = None,
    hide: Annotated[
        list[str] | None, typer.Option(metavar="TEST", help="Leave a test out. Setup says so.")
    ] = None,
    show: Annotated[list[str] | None, typer.Option(metavar="TEST", help="Bring a hidden test back.")] = None,
    headline: Annotated[
        str | None, typer.Option(metavar="TEXT", help='Your own headline, marked as yours. "" removes it.')
    ] = None,
) -> None:
    """Change how a run is told, and never what was measured. The post keeps its address."""
    from benchreport.report.publishing import publish
    from benchreport.results.model import Amendments
    from benchreport.results.store import find_run, read_run
    from benchreport.results.writer import amend_info

    if title is None and headline is None and not (rename or hide or show):
        raise InputError("Say what to change, with --title, --rename, --hide, --show or --headline.")
    if title is not None and not title.strip():
        raise InputError("--title is empty. Say what was compared.")
    folder = find_run(Path(), run)
    stored = read_run(folder)
    before = stored.info.amendments or Amendments()
    after = Amendments(
        title=before.title if title is None else _one_line(title),
        headline=before.headline if headline is None else _one_line(headline),
        names=_renamed(stored, before.names, rename or []),
        hidden=_hidden(stored, before.hidden, hide or [], show or []),
    )
    amend_info(folder, amendments=None if after == Amendments() else after.model_dump())
    print(publish(Path(), folder))


def _one_line(text: str) -> str:
    return " ".join(as_unicode(text).split())


def _renamed(run: "Run", earlier: dict[str, str], requests: list[str]) -> dict[str, str]:
    """By the name that it was measured under. A name may hold "=", so what exists decides where to split."""
    names = {variant.name: earlier.get(variant.name, variant.name) for variant in run.info.variants}
    known = {name: name for name in names} | {now: name for name, now in names.items()}
    if requests and run.search:
        raise InputError("A search's variants are named by their commits or releases. Change its --title.")
    for request in requests:
        old = max((name for name in known if request.startswith(f"{name}=")), key=len, default=None)
        if old is None:
            name = request.partition("=")[0]
            raise InputError(
                f'--rename takes OLD=NEW, and "{request}" starts with no variant. {suggest(name, known)}'
            )
        names[known[old]] = _one_line(request[len(old) + 1 :])
    if not all(names.values()) or len(set(names.values())) < len(names):
        raise InputError("Every variant needs a name of its own. Choose another with --rename.")
    return {old: new for old, new in names.items() if old != new}


def _hidden(run: "Run", earlier: list[str], hide: list[str], show: list[str]) -> list[str]:
    tests = dict.fromkeys([*(test.name for test in run.info.tests), *(row.test for row in run.measurements)])
    for name in (*hide, *show):
        if name not in tests:
            raise InputError(f'data/{run.info.name} has no test "{name}". {suggest(name, tests)}')
    hidden = [name for name in tests if name in (*earlier, *hide) and name not in show]
    if hidden and (len(hidden) == len(tests) or run.search):
        raise InputError("That would hide what the post is about. Use `benchreport retract`.")
    return hidden
