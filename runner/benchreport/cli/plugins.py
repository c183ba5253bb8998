def command() -> None:
    """List the installed plugins and recipes."""
    from tabulate import tabulate

    from benchreport.registry import load_registry

    registry = load_registry()
    kinds: dict[str, dict[str, type]] = {
        "runner": dict(registry.runners),
        "server": dict(registry.servers),
        "treatment": dict(registry.treatments),
        "host": dict(registry.hosts),
        "reader": dict(registry.readers),
    }
    rows = [
        [kind, name, _first_line(plugin.__doc__ or "")]
        for kind, plugins in kinds.items()
        for name, plugin in sorted(plugins.items())
    ]
    rows += [["recipe", name, _first_line(path.read_text())] for name, path in registry.recipes.items()]
    print(tabulate(rows, ["kind", "name", "what it is"], "plain", disable_numparse=True))


def _first_line(text: str) -> str:
    return text.strip().partition("\n")[0].removeprefix("# ")
