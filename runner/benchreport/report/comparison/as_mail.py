"""An analysis as plain text for a mailing list, with the hardware and the settings."""

from collections.abc import Iterator, Mapping
from io import StringIO

from rich.console import Console
from rich.table import Column, Table

from benchreport.analysis import Analysis
from benchreport.report.comparison.as_text import details_of, printable
from benchreport.report.matrix import ShownRatio, show
from benchreport.report.names import test_name
from benchreport.report.numbers import format_ratio
from benchreport.report.topics import findings
from benchreport.report.topics.setup import method, workload
from benchreport.report.topics.setup.variants import identity
from benchreport.report.wording import wording

_COLUMNS = 72
# Our own typography, which an archive or a mail client may mangle.
_ASCII = str.maketrans("–−×µ÷’“”", '--xu/\'""')
_VERDICTS = {"no-loss": "no loss", "inconclusive": "can't tell", "single-run": "one run", "unavailable": ""}


def as_mail(analysis: Analysis) -> str:
    console = Console(file=(out := StringIO()), width=_COLUMNS, color_system=None, markup=False, emoji=False)
    for title, rows in _parts(analysis):
        table = Table.grid(*(Column(overflow="fold") for _ in max(rows, key=len, default=())), padding=(0, 1))
        for row in rows:
            table.add_row(*(printable(cell).translate(_ASCII) for cell in row))
        if rows:
            console.print(printable(title).translate(_ASCII), "", table, "", sep="\n", overflow="fold")
    return "\n".join(line.rstrip() for line in out.getvalue().splitlines()).strip()


def _parts(analysis: Analysis) -> Iterator[tuple[str, list[list[str]]]]:
    info, (told, more, _) = analysis.run.info, findings(analysis)
    yield info.title, [["-", each] for each in (*(bullet.text for bullet in told), *details_of(analysis))]
    what = (
        f"{wording(analysis.metric).noun}{f' in {analysis.unit}' * bool(analysis.unit and analysis.absolute)}"
    )
    for each in analysis.comparisons:
        rows = [["test", *[each.base] * analysis.absolute, "ratio", "95% interval", "verdict"]]
        for cell in (analysis.cells[index] for index in each.cells):
            value, shown = analysis.values.get((cell.base, cell.test, cell.threads)), ShownRatio.of(cell)
            verdict = "past the peak" if cell.past_peak else _VERDICTS.get(shown.verdict, shown.verdict)
            figures = format_ratio(cell.ratio) if cell.ratio else "", shown.interval, cell.reason or verdict
            rows.append([test_name(analysis, cell), *[show(value)] * analysis.absolute, *figures])
        yield f"{each.variant} ÷ {each.base}: {what}, where {analysis.better} is better", rows
    yield "More findings", [["-", bullet.text] for bullet in more]
    yield "Method", [[said] for said in [" ".join(method(analysis.run))] if said]
    facts: dict[str, Mapping[str, str]] = {"Workload": workload(info)}
    facts |= {f"Variant {variant.name}": identity(info, variant) for variant in info.variants}
    facts |= {f"Host {name}": own for name, own in info.hosts.items()}
    yield from ((title, [[f"{name}:", value] for name, value in own.items()]) for title, own in facts.items())
