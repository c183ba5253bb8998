"""What a withdrawn post says of itself."""

import re

from benchreport.report import markdown as md
from benchreport.results.model import Retraction


def notice(retraction: Retraction) -> str:
    paragraphs = [md.escape(" ".join(part.split())) for part in re.split(r"\n\s*\n", retraction.reason)]
    return md.warning(
        f"Retracted on {retraction.date.date().isoformat()}",
        *paragraphs,
        "Don't rely on what follows. It is kept for the record.",
    )
