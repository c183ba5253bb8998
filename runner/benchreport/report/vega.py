"""Vega, both here, where it draws the charts, and in a site, where it draws their tooltips."""

import resource
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib.metadata import version
from pathlib import Path

from benchreport.errors import InputError
from benchreport.report.generated import read, write

_VEGA = Path("site/assets/vendor/vega-embed.js")
_ENTRY = "window.vegaEmbed = vegaEmbed;"
# With less, its JavaScript engine ends the whole process.
_RESERVED_GIB = 80


@contextmanager
def vega_starting() -> Iterator[None]:
    """It takes up to a second to start, which can pass on another core."""
    allowed = resource.getrlimit(resource.RLIMIT_AS)[0]
    if 0 <= allowed < _RESERVED_GIB * 2**30:
        raise InputError(
            f"Drawing charts reserves {_RESERVED_GIB} GiB of addresses, and `ulimit -v` "
            f"allows {allowed / 2**30:.0f}. The run is stored. Lift that limit, then run `benchreport post`."
        )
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
