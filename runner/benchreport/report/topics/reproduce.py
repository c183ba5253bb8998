"""The experiment, the command that repeats it, and the data."""

import shlex
from collections.abc import Iterator

from benchreport.passwords import STAND_IN
from benchreport.report import markdown as md
from benchreport.report.page import Page
from benchreport.report.topic import Topic
from benchreport.results.csv_format import format_measurements

_OPEN_LINES = 40


def write(page: Page) -> Iterator[str]:
    info = page.info
    downloads = []
    if page.run.measurements:
        text = format_measurements(page.run.measurements, info.variants, strict=True)
        whose = " of the two ends" if page.run.search else ""
        downloads.append(f"{page.download('measurements.csv', text)} has every measurement{whose}")
    if any(cell.ratio for cell in page.analysis.cells):
        downloads.append(f"{md.link('ratios.csv', 'ratios.csv')} has every ratio that has a verdict")
    if info.experiment:
        import tomlkit

        yield from _experiment(page, tomlkit.dumps(info.experiment))
    elif page.analysis.cells and page.run.measurements:
        yield f"Save {md.link('measurements.csv', 'measurements.csv')} and repeat the analysis:"
        options = [*(f"--base={base}" for base in info.bases), *(f"--within={name}" for name in info.within)]
        command = ["benchreport", "compare", "measurements.csv", *options, f"--metric={info.metric}"]
        yield page.listing("command.txt", shlex.join(command))
    if downloads:
        yield f"{', and '.join(downloads)}."
    if (search := page.run.search) and search.measurements:
        text = format_measurements(search.measurements, search.info.variants, strict=True)
        yield (
            f"{page.download('search.csv', text)} has the search’s own measurements. "
            "A step’s ratio is from the rounds that hold only its two sides."
        )
    if info.benchreport:
        yield md.aside(f"{info.origin.capitalize()} with benchreport {md.escape(info.benchreport)}.")


def _experiment(page: Page, text: str) -> Iterator[str]:
    listing = page.listing("experiment.toml", text)
    withheld = [f"`{each}`" for each in dict.fromkeys(found[0] for found in STAND_IN.finditer(text))]
    paths = f", put your own in place of {' and '.join(withheld)}" if withheld else ""
    yield f"Save {page.download('experiment.toml', text)}{paths} and run:"
    yield "```\nbenchreport run experiment.toml\n```"
    yield listing if text.count("\n") <= _OPEN_LINES else md.fold("The experiment", listing)


TOPICS = [Topic(170, "reproduce", "Reproduce", write)]
