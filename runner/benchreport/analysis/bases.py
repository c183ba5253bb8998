"""Which variant is compared with which base."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from benchreport.errors import InputError, suggest
from benchreport.results.csv_format import factor_names
from benchreport.results.model import VariantRecord


class Pair(NamedTuple):
    variant: str
    base: str
    rank: int
    levels: dict[str, str]
    mirrors: bool


def pair_up(variants: Sequence[VariantRecord], bases: Sequence[str], within: Sequence[str]) -> list[Pair]:
    by_name = {variant.name: variant for variant in variants}
    for base in bases:
        if base not in by_name:
            raise InputError(f'The base "{base}" is not a variant. {suggest(base, by_name)}')
    factors = factor_names(variants)
    for factor in within:
        if factor not in factors:
            fix = (
                suggest(factor, factors) if factors else f'A table declares it in a "factor:{factor}" column.'
            )
            raise InputError(f'"{factor}" is not a factor of these variants. {fix}')

    slices: dict[tuple[str, ...], list[VariantRecord]] = defaultdict(list)
    for variant in variants:
        slices[tuple(variant.factors.get(factor, "") for factor in within)].append(variant)
    pairs = []
    for levels, members in slices.items():
        own = _bases_of(members, [by_name[base] for base in dict.fromkeys(bases)], within)
        if len(own) > 2:
            raise InputError(f"There can be two bases at most, not {len(own)}: {', '.join(own)}.")
        pairs += [
            Pair(variant.name, base, rank, dict(zip(within, levels, strict=True)), variant.name in own[:rank])
            for rank, base in enumerate(own)
            for variant in members
            if variant.name != base
        ]
    if within and not pairs and len(variants) > 1:
        raise InputError(f"No two variants share a level of {' and '.join(within)}. Compare within less.")
    return sorted(pairs, key=lambda pair: (pair.rank, bases[:1] != [pair.base]))


def _bases_of(
    members: Sequence[VariantRecord], bases: Sequence[VariantRecord], within: Sequence[str]
) -> list[str]:
    """Those named in the slice; else their counterparts there; else its first variant."""
    names = [member.name for member in members]
    if named := [base.name for base in bases if base.name in names]:
        return named

    def others(variant: VariantRecord) -> dict[str, str]:
        return {factor: level for factor, level in variant.factors.items() if factor not in within}

    counterparts = (
        next((member.name for member in members if others(member) == others(base)), None) for base in bases
    )
    return list(dict.fromkeys(name for name in counterparts if name))[:2] or names[:1]
