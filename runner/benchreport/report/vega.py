"""Vega, both here, where it draws the charts, and in a site, where it draws their tooltips."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib.metadata import version
from pathlib import Path

from benchreport.report.generated import read, write

_VEGA = Path("site/assets/vendor/vega-embed.js")
_ENTRY = "window.vegaEmbed = vegaEmbed;"


@contextmanager
def vega_starting() -> Iterator[None]:
    """It takes up to a second to start, which can pass on another core."""
    starter = threading.Thread(target=_start)
    starter.start()
    try:
        yield
    finally:
        starter.join()


@cache
def _start() -> None:
    import vl_convert

    vl_convert.vegalite_to_svg('{"mark": "point"}', allowed_base_urls=[])


def provide_vega(site: Path) -> None:
    """The site's copy is committed, so that Hugo alone builds it."""
    if not (site / _VEGA).parents[1].is_dir():
        return  # there is no theme to use it
    banner = (
        "/*! Vega, Vega-Lite, Vega-Embed and their dependencies, bundled by "
        f"vl-convert {version('vl-convert-python')}. Copyrights and licences: ../licences.txt */\n"
    ).encode()
    if not read(site / _VEGA).startswith(banner):
        import vl_convert

        write(site / _VEGA, banner + vl_convert.javascript_bundle(_ENTRY).encode())
