"""What sets the variants apart, whether the experiment meant it to or not."""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from operator import itemgetter
from typing import Literal, NamedTuple

from benchreport.analysis import Analysis
from benchreport.report import markdown as md
from benchreport.report.finding import Finding, Place, found
from benchreport.report.numbers import plural
from benchreport.report.page import Page, whom
from benchreport.report.sentences import DIFFERENCES, SectionLink, Span
from benchreport.report.topic import distinct
from benchreport.results.csv_format import records_csv
from benchreport.results.grouping import grouped
from benchreport.results.model import RunInfo, VariantRecord

_Kind = Literal["trait", "compiler", "setting", "host"]
_Peers = Sequence[Sequence[VariantRecord]]
BUILDS, CHECKS = map(SectionLink, ("builds", "checks"))
_ABSENT = "–"
_SIDE_BY_SIDE = 4
_MOST_SETTINGS = 200

_HOSTS = "The variants ran on {link}{names?: ({names})}, so the ratios compare the machines too."
_COMPILERS = "The variants were built with {link}, which may account for part of a change."
_TRAITS = "The variants {link} in {names}, which may account for part of a change."
_ADJUSTED = "The server {link} the requested {names:value|values} of {names}."
_TRAINED = "PGO was {link} {names}."


class Difference(NamedTuple):
    """Something that differs between variants although the experiment did not ask for it."""

    kind: _Kind
    name: str
    values: dict[str, str]  # by variant


def find_differences(analysis: Analysis) -> list[Difference]:
    info, comparisons = analysis.study.info, analysis.comparisons
    by_name = {variant.name: variant for variant in info.variants}
    # What two variants both differ from the base in may still differ between them.
    slices = [
        [by_name[base], *(by_name[each.variant] for each in members)]
        for base, members in grouped(comparisons, lambda each: each.base).items()
    ]
    picking = [name for name, factor in info.declared.factors.items() if factor.picks_compiler]

    def sharing(key: Callable[[VariantRecord], Hashable]) -> _Peers:
        return [peers for members in slices for peers in grouped(members, key).values()]

    one_engine = sharing(lambda variant: variant.facts.get("engine"))
    one_build = sharing(lambda variant: tuple(map(variant.factors.get, picking)))

    def compiler(variant: VariantRecord) -> dict[str, str]:
        return {name: value for name, value in variant.facts.items() if name == "compiler"}

    def host(variant: VariantRecord) -> dict[str, str]:
        # A table knows its hosts only by name, and those may be unlike.
        named = {"host": variant.factors["host"]} if "host" in variant.factors else {}
        return info.hosts.get(variant.host) or named

    governing = {name for variant in info.variants for name in variant.governs}
    settings = sorted(
        _differing("setting", lambda v: v.settings, one_engine, info), key=lambda each: each.name
    )
    return [
        *_differing("host", host, slices, info),
        *_differing("trait", lambda variant: variant.traits, slices, info),
        *_differing("compiler", compiler, one_build, info),
        *(each._replace(kind="trait") if each.name in governing else each for each in settings),
    ]


def _differing(
    kind: _Kind, read: Callable[[VariantRecord], dict[str, str]], groups: _Peers, info: RunInfo
) -> Iterator[Difference]:
    names: dict[str, None] = {}
    for peers in groups:
        known = [(values, {*variant.asked}) for variant in peers if (values := read(variant))]
        for name in dict.fromkeys(name for values, _ in known for name in values):
            seen = {values.get(name) for values, asked in known if name not in asked}
            # A release that has a setting which another lacks differs from it too.
            if len(seen if kind == "setting" else seen - {None}) > 1:
                names[name] = None
    for name in names:
        yield Difference(kind, name, {v.name: read(v)[name] for v in info.variants if name in read(v)})


def find(analysis: Analysis) -> Iterator[Finding]:
    """A difference can account for a change only if there is one."""
    info, known = analysis.study.info, find_differences(analysis)
    moved = any(cell.verdict in ("better", "worse", "single-run") for cell in analysis.cells)
    if hosts := [each.name for each in known if each.kind == "host"]:
        unlike = hosts if hosts != ["host"] else []
        link = Span("unlike hosts" if unlike else "different hosts", DIFFERENCES)
        yield found("caveat", Place.DOUBT, _HOSTS, link=link, names=unlike)
    # A search says at which of its steps the compiler changes.
    kinds = ("trait",) if analysis.run.search else ("compiler", "trait")
    if names := [each.name for kind in kinds for each in known if each.kind == kind]:
        template, words = (
            (_COMPILERS, "different compilers") if names == ["compiler"] else (_TRAITS, "also differ")
        )
        place = Place.CAVEAT if moved else Place.BACKGROUND
        yield found("caveat", place, template, link=Span(words, DIFFERENCES), names=names)
    if adjusted := distinct(check.name for check in info.checks if check.status == "adjusted"):
        yield found("caveat", Place.CAVEAT, _ADJUSTED, link=Span("adjusted", CHECKS), names=adjusted)
    workloads = (each.facts.get(each.build.training, "") for each in info.variants if each.build)
    if trained := distinct(each.partition(" (")[0] for each in workloads):
        yield found("caveat", Place.CAVEAT, _TRAINED, link=Span("trained on", BUILDS), names=trained)


def describe(page: Page) -> Iterator[str]:
    variants = page.info.variants
    traits = {variant.name: identity(page.info, variant) for variant in variants}
    by_name = {
        name: {variant: values.get(name, _ABSENT) for variant, values in traits.items()}
        for name in dict.fromkeys(name for values in traits.values() for name in values)
    }
    # A variant that never started has nothing to differ in.
    started = [variant for variant, values in traits.items() if values]
    varying = {name: values for name, values in by_name.items() if len({values[v] for v in started}) > 1}
    if varying and len(variants) > _SIDE_BY_SIDE:
        rows = [[variant, *(values[variant] for values in varying.values())] for variant in traits]
        yield md.table(["Variant", *varying], rows, text_columns=None)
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
    by_weight = grouped(find_differences(page.analysis), lambda difference: difference.kind != "setting")
    if known := by_weight.get(True):
        yield "The experiment did not ask for these to differ, and each is known to change results."
        yield _differences(page, "What", known)
    settings = by_weight.get(False, [])
    shared = [each for each in settings if len({*each.values.values()}) > 1]
    one_sided = [each for each in settings if len({*each.values.values()}) == 1]
    for members, what in ((shared, "with different values"), (one_sided, "that only some variants have")):
        title = f"{plural(len(members), 'other setting' if known else 'setting')} {what}"
        if len(members) > _MOST_SETTINGS:
            yield f"There are {title}: see {md.link('settings.csv', 'settings.csv')}."
        elif members:
            yield md.fold(title, _differences(page, "Setting", members))


def identity(info: RunInfo, variant: VariantRecord) -> dict[str, str]:
    """What it is, and its live value of each setting that any variant was asked to have."""
    live, asked = variant.traits | variant.settings, distinct(n for v in info.variants for n in v.asked)
    facts = {name: value for name, value in variant.facts.items() if name not in _build_facts(variant)}
    known = {"host": variant.host, **facts} if len({each.host for each in info.variants}) > 1 else dict(facts)
    for name, level in variant.factors.items():
        if name not in facts or not _borne_out(info, name):
            known[f"{name} (asked for)" if name in facts else name] = level
    return known | {name: live[name] for name in asked if name in live}


def _borne_out(info: RunInfo, factor: str) -> bool:
    """Whether a fact of that name repeats each level, as "gcc 12.2" does "gcc", and "8.4.2" does "8.4"."""
    both = [v for v in info.variants if factor in v.factors and factor in v.facts]
    return bool(both) and all(
        f"{v.facts[factor]} ".startswith((f"{v.factors[factor]} ", f"{v.factors[factor]}.")) for v in both
    )


def _differences(page: Page, title: str, members: Sequence[Difference]) -> str:
    if len(page.info.variants) <= _SIDE_BY_SIDE:
        return _by_variant(page, title, {difference.name: difference.values for difference in members})
    rows = [
        ["" if index else difference.name, value, whom(page, (name for name, _ in same))]
        for difference in members
        for index, (value, same) in enumerate(grouped(difference.values.items(), itemgetter(1)).items())
    ]
    return md.table([title, "Value", "Variants"], rows, text_columns=None)


def _by_variant(page: Page, title: str, values: Mapping[str, Mapping[str, str]]) -> str:
    variants = page.analysis.variants
    rows = [[name, *(own.get(variant, _ABSENT) for variant in variants)] for name, own in values.items()]
    return md.table([title, *variants], rows, text_columns=None)


def _build_facts(variant: VariantRecord) -> set[str]:
    """The facts that `builds` shows, which are too long for the table of variants."""
    if not (build := variant.build) or not build.hashes:
        return set()
    return {build.source, build.flags, build.training, *build.hashes.values()}


def builds(page: Page) -> Iterator[str]:
    """What each built variant was made from, and the binary that came out."""
    built = [(each, each.build) for each in page.info.variants if each.build and each.build.hashes]
    if not built:
        return
    # Few variants differ in these, so each value is said once.
    said = [("Built from", each.facts.get(build.source), each.name) for each, build in built]
    said += [("Trained on", each.facts.get(build.training), each.name) for each, build in built]
    for (verb, value), same in grouped(said, lambda item: item[:2]).items():
        if value is not None:
            yield md.escape(f"{verb} {value}: {whom(page, (name for *_, name in same))}.")
    rows = [
        [each.name, each.facts.get(build.flags, "–"), f"{binary}: {each.facts[fact]}"]
        for each, build in built
        for binary, fact in build.hashes.items()
        if fact in each.facts
    ]
    yield md.table(["Variant", "Flags", "SHA-256 of the measured binary"], rows, text_columns=None)
