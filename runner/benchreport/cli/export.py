from benchreport.cli.compare import Sources, warn


def command(sources: Sources) -> None:
    """Print the normalized measurements as CSV. Writes nothing and needs no site."""
    from benchreport.sources import load
    from benchreport.sources.export import export

    print(export(load(sources, warn), warn), end="")
