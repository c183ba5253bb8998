"""What sets the variants apart, whether the experiment meant it to or not."""

from collections.abc import Iterator, Mapping, Sequence

from benchreport.analysis.model import Difference
from benchreport.report import markdown as md
from benchreport.report.downloads import records_csv
from benchreport.report.page import Page
from benchreport.report.sections.builds import own_facts
from benchreport.report.sentences.numbers import plural
from benchreport.results.grouping import grouped
from benchreport.results.model import VariantRecord

_ABSENT = "–"
_SIDE_BY_SIDE = 4
_MOST_SETTINGS = 200


def describe(page: Page) -> Iterator[str]:
    variants = page.info.variants
    asked = list(dict.fromkeys(name for variant in variants for name in variant.asked))
    traits = {variant.name: _identity(page, variant, asked) for variant in variants}
    by_name = {
        name: {variant: values.get(name, _ABSENT) for variant, values in traits.items()}
        for name in dict.fromkeys(name for values in traits.values() for name in values)
    }
    # A variant that never started has nothing to differ in.
    started = [variant for variant, values in traits.items() if values]
    varying = {name: values for name, values in by_name.items() if len({values[v] for v in started}) > 1}
    if varying and len(variants) > _SIDE_BY_SIDE:
        rows = [[md.escape(v), *(md.escape(values[v]) for values in varying.values())] for v in traits]
        yield md.table(["Variant", *map(md.escape, varying)], rows, text_columns=None)
    elif varying:
        yield _by_variant(page, "Variant", varying)
    if shared := [
        f"{name} = {values[started[0]]}" for name, values in by_name.items() if name not in varying
    ]:
        who = f"For {md.names(started)}" if len(started) < len(variants) else "For every variant"
        yield f"{who}: {md.escape('; '.join(shared))}."
    if any(variant.settings for variant in variants):
        names = sorted({name for variant in variants for name in variant.settings})
        rows = [[name, *(variant.settings.get(name, "") for variant in variants)] for name in names]
        text = records_csv(["setting", *(variant.name for variant in variants)], rows)
        yield md.aside(
            f"Values were read from the live servers. {page.download('settings.csv', text)} has them all."
        )


def differences(page: Page) -> Iterator[str]:
    by_weight = grouped(page.analysis.differences, lambda difference: difference.kind != "setting")
    if known := by_weight.get(True):
        yield "The experiment did not ask for these to differ, and each is known to change results."
        yield _differences(page, "What", known)
    if settings := by_weight.get(False):
        title = f"{plural(len(settings), 'other setting' if known else 'setting')} with different values"
        if len(settings) > _MOST_SETTINGS:
            yield f"There are {title}: see {md.link('settings.csv', 'settings.csv')}."
        else:
            yield md.fold(title, _differences(page, "Setting", settings))


def _identity(page: Page, variant: VariantRecord, asked: Sequence[str]) -> dict[str, str]:
    live = variant.traits | variant.settings
    facts = {name: value for name, value in variant.facts.items() if name not in own_facts(variant)}
    return {
        **({"host": variant.host} if len({each.host for each in page.info.variants}) > 1 else {}),
        **facts,
        **{
            f"{name} (asked for)" if name in facts else name: level
            for name, level in variant.factors.items()
            if name not in facts or not _borne_out(page, name)
        },
        **{name: live[name] for name in asked if name in live},
    }


def _borne_out(page: Page, factor: str) -> bool:
    """Whether a fact of that name repeats each level, as "gcc 12.2" does "gcc", and "8.4.2" does "8.4"."""
    found = [v for v in page.info.variants if factor in v.factors and factor in v.facts]
    return bool(found) and all(
        f"{v.facts[factor]} ".startswith((f"{v.factors[factor]} ", f"{v.factors[factor]}.")) for v in found
    )


def _differences(page: Page, title: str, members: Sequence[Difference]) -> str:
    if len(page.info.variants) <= _SIDE_BY_SIDE:
        return _by_variant(page, title, {difference.name: difference.values for difference in members})
    rows = [
        [md.escape("" if index else difference.name), md.escape(value), md.names(name for name, _ in same)]
        for difference in members
        for index, (value, same) in enumerate(
            grouped(difference.values.items(), lambda item: item[1]).items()
        )
    ]
    return md.table([title, "Value", "Variants"], rows, text_columns=None)


def _by_variant(page: Page, title: str, values: Mapping[str, Mapping[str, str]]) -> str:
    variants = page.analysis.variants
    rows = [
        [md.escape(name), *(md.escape(by_variant.get(variant, _ABSENT)) for variant in variants)]
        for name, by_variant in values.items()
    ]
    return md.table([title, *map(md.escape, variants)], rows, text_columns=None)
