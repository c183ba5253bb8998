"""Which of a repository's tags are releases of one product, and in what order."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from benchreport.jobs.git import Repository

_NUMBERS = re.compile(r"\d+(?:[._]\d+)*")
# What may follow the numbers of a release: a packager's number, a patch level, or a word for "not a beta".
_OF_A_RELEASE = re.compile(
    r"(?:[-._+]\d+|[-._]?(?:p|pl|post|patch)\.?\d+|[-._]?(?:final|ga|release|stable|lts))*"
)
_BEFORE_A_RELEASE = re.compile(r"alpha|beta|rc|pre|dev|nightly|snapshot|(?<![a-z])[abm]\d")
_SAYS_NOTHING = {"v", "ver", "version", "r", "rel", "release", "releases", "tag"}


class Tag(NamedTuple):
    name: str
    # The words before its numbers that could name a product, and all that follows them.
    product: tuple[str, ...]
    numbers: tuple[int, ...]
    rest: str

    @property
    def version(self) -> tuple[tuple[int, ...], tuple[int, ...], str]:
        """2.0 is 2.0.0, and 1.1.1 comes before 1.1.1a."""
        numbers = re.sub(r"(\.0)+$", "", ".".join(map(str, self.numbers))).split(".")
        letters = self.rest if self.rest.isalpha() and len(self.rest) <= 2 else ""
        return tuple(map(int, numbers)), tuple(map(int, re.findall(r"\d+", self.rest))), letters

    @property
    def flavour(self) -> str:
        return re.sub(r"\d+", "", self.rest)


class Tags:
    def __init__(self, repository: Repository) -> None:
        self._repository = repository
        usable = [name for name in repository.tags() if re.fullmatch(r"\w[\w./+-]*", name, re.ASCII)]
        parsed = filter(None, (_parsed(name, repository.label) for name in usable))
        self._tags = sorted(parsed, key=lambda tag: tag.version)

    def oldest(self) -> str:
        return next((tag.name for tag in self._tags if self._is_release(tag)), "")

    def after(self, name: str) -> tuple[list[str], list[str]]:
        """The releases that follow a revision, and the other tags that do."""
        if base := next((tag for tag in self._tags if tag.name == name), None):
            later = [tag for tag in self._tags if tag.version > base.version or tag.name == name]
            if _BEFORE_A_RELEASE.search(base.rest):
                later = [tag for tag in self._tags if tag.numbers >= base.numbers]
            later.remove(base)
            products = {base.product, *([()] if self._dropped_its_name(base) else [])}
            releases = [tag for tag in later if tag.product in products and self._is_release(tag, base)]
        else:
            descendants = set(self._repository.tags(f"--contains={name}", f"--no-merged={name}"))
            later = [tag for tag in self._tags if tag.name in descendants]
            releases = [tag for tag in later if self._is_release(tag)]
        # One release may be tagged in two spellings.
        once = {tag.version: tag.name for tag in reversed(releases)}
        return [once[version] for version in sorted(once)], [tag.name for tag in later if tag not in releases]

    def _dropped_its_name(self, base: Tag) -> bool:
        """As from app-1.9 to v2.0. If such tags were there before, they are another product's."""
        earlier = set(self._repository.tags(f"--merged={base.name}"))
        return not any(tag.name in earlier and not tag.product for tag in self._tags)

    def _is_release(self, tag: Tag, like: Tag | None = None) -> bool:
        if _BEFORE_A_RELEASE.search(tag.rest) or _BEFORE_A_RELEASE.fullmatch("".join(tag.product)):
            return False
        if like and not (_BEFORE_A_RELEASE.search(like.rest) or _is_plain(like)):
            return tag.flavour == like.flavour
        return _is_plain(tag) and not self._is_lettered_beta(tag)

    def _is_lettered_beta(self, tag: Tag) -> bool:
        """1.0a may be the alpha of 1.0, or its first patch. A patch comes after 1.0 in the history."""
        if not re.fullmatch(r"[-._]?[a-z]", tag.rest):
            return False
        plain: Sequence[Tag] = [each for each in self._tags if each[1:] == (*tag[1:3], "")]
        if not plain:
            return tag.rest[-1] in "ab"
        return tag.name in self._repository.tags(f"--merged={plain[0].name}")


def _is_plain(tag: Tag) -> bool:
    return bool(_OF_A_RELEASE.fullmatch(tag.rest) or re.fullmatch(r"z?[a-z]", tag.rest))


def _parsed(name: str, repository: str) -> Tag | None:
    """The version is the longest run of numbers, since a product's name may have some too."""
    text = name.lower()
    if not (
        found := max(_NUMBERS.finditer(text), key=lambda each: len(re.split("[._]", each[0])), default=None)
    ):
        return None
    nothing = _SAYS_NOTHING | set(re.findall(r"[a-z\d]+", repository.lower()))
    product = tuple(word for word in re.findall(r"[a-z\d]+", text[: found.start()]) if word not in nothing)
    return Tag(name, product, tuple(map(int, re.split("[._]", found[0]))), text[found.end() :])
