"""What stays of a name from release to release."""

import re

from benchreport.results.model import RunInfo

# A date, a commit, 8.4.2, v18beta1 or the 17 of pg17; but not O2, ext4, 256MB or arenas=4.
_RELEASE = r"""
    (?: (?<![^\W_]) (?<![=.]) (?: \d{4}-\d\d-\d\d | (?=[a-f]*\d)[\da-f]{7,40} | v?\d+ )
      | (?<=[a-z]) (?: \d{2,} | \d(?=\.\d) ) )
    (?:\.\d+)* (?:[-.]?(?:alpha|beta|rc|devel|dev)\d*)? (?![^\W_]|\.\d)
"""
_JOINT = r"(?: \s*[,/→–-]\s* | ,?\s+(?:and|to|vs\.?|versus|against)\s+ )"
_ONE = re.compile(_RELEASE, re.VERBOSE)
_SEVERAL = re.compile(rf"{_RELEASE}(?:{_JOINT}{_RELEASE})*", re.VERBOSE)


def release_in(name: str) -> str:
    return " ".join(_ONE.findall(name))


def release_numbers(version: str) -> list[int]:
    """For sorting. 18beta1 gives [18], which comes before 18.0."""
    found = re.match(r"\d{1,9}(\.\d{1,9})*", version)
    return list(map(int, found[0].split("."))) if found else []


def without_release(name: str) -> str:
    """The same for 17-jemalloc and 18-jemalloc, which a series joins in one line."""
    return _ONE.sub("", name).strip(" -_,")


def series_name(info: RunInfo) -> str | None:
    """The author's, or else the title without its dates and the releases that the run compares."""
    if info.series is not None:
        return info.series or None
    compared = [
        release
        for variant in info.variants
        for release in _ONE.findall(f"{variant.name} {variant.facts.get('version', '')}")
    ]

    def is_compared(release: str) -> bool:
        number = release.removeprefix("v")
        dated = re.fullmatch(r"\d{4}-\d\d-\d\d", release)
        return bool(dated) or any(f"{each.removeprefix('v')}.".startswith(f"{number}.") for each in compared)

    rest = _SEVERAL.sub(lambda run: "" if any(map(is_compared, _ONE.findall(run[0]))) else run[0], info.title)
    tidy = re.sub(r"\s+(?=[:,;)])|\s*\(\s*\)", "", " ".join(rest.split()))
    return tidy.strip(" :,;–-") or "Releases"
