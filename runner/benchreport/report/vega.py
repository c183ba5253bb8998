"""A site's own copy of Vega, which draws the tooltips. It is committed, so Hugo alone builds the site."""

from importlib.metadata import version
from pathlib import Path

from benchreport.report.generated import read, write

_VEGA = Path("site/assets/vendor/vega-embed.js")
_ENTRY = "window.vegaEmbed = vegaEmbed;"


def provide_vega(site: Path) -> None:
    if not (site / _VEGA).parents[1].is_dir():
        return  # there is no theme to use it
    banner = (
        "/*! Vega, Vega-Lite, Vega-Embed and their dependencies, bundled by "
        f"vl-convert {version('vl-convert-python')}. Copyrights and licences: ../licences.txt */\n"
    ).encode()
    if not read(site / _VEGA).startswith(banner):
        import vl_convert

        write(site / _VEGA, banner + vl_convert.javascript_bundle(_ENTRY).encode())
