"""A post's topics. Each finds what there is to say of one thing, and writes its section.

Every module or folder here lists its own in `TOPICS`, which is all that registers them.
"""

from functools import cache
from importlib import import_module
from pkgutil import iter_modules

from benchreport.analysis import Analysis
from benchreport.report.chooser import Bullet, Told, choose
from benchreport.report.topic import Topic, once_per_analysis


@cache
def registered() -> list[Topic]:
    homes = (import_module(f"{__name__}.{each.name}") for each in iter_modules(__path__))
    return sorted((topic for home in homes for topic in home.TOPICS), key=lambda topic: topic.order)


@once_per_analysis
def findings(analysis: Analysis) -> Told:
    every = (each._replace(topic=topic.anchor) for topic in registered() for each in topic.find(analysis))
    return choose(analysis, every)


def tldr(analysis: Analysis) -> list[Bullet]:
    return findings(analysis).tldr
