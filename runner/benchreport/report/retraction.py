"""What a withdrawn post says of itself."""

import re
from urllib.parse import quote

from benchreport.report import markdown as md
from benchreport.results.model import Retraction


def heading(retraction: Retraction) -> str:
    return f"Retracted on {retraction.date.date().isoformat()}"


def notice(retraction: Retraction) -> str:
    paragraphs = [md.escape(" ".join(part.split())) for part in re.split(r"\n\s*\n", retraction.reason)]
    if run := retraction.replaced_by:
        paragraphs.append(f"Read {md.link(md.escape(run), f'/posts/{quote(run)}/')} instead.")
    paragraphs.append("Don't rely on what follows. It is kept for the record.")
    return md.warning(heading(retraction), *paragraphs)
