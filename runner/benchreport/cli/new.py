from pathlib import Path
from typing import Annotated

import typer

from benchreport.errors import InputError, suggest


def command(
    recipe: Annotated[str, typer.Argument(help="`benchreport plugins` lists them.")],
    file: Annotated[Path | None, typer.Argument(help="Default: RECIPE.toml.")] = None,
) -> None:
    """Copy a recipe, with its comments, to edit."""
    from benchreport.registry import load_registry

    recipes = load_registry().recipes
    if recipe not in recipes:
        raise InputError(f'There is no recipe "{recipe}". {suggest(recipe, recipes)}')
    target = file or Path(f"{recipe}.toml")
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        with target.open("xb") as copy:
            copy.write(recipes[recipe].read_bytes())
    except FileExistsError:
        raise InputError(f"{target} already exists. Name another: benchreport new {recipe} FILE") from None
    print(target)
