import html
import random
import re

import pytest
from tests.site.built import hugo, new_site

from benchreport.report import markdown as md

PIECES = [
    *"!\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~ a1é",
    *[
        "{{<",
        ">}}",
        "{{%",
        "HAHAHUGOSHORTCODE",
        "www.",
        "http://",
        "a.org",
        "&lt;",
        "---",
        "1.",
        ":tada:",
        "  ",
    ],
]
PLACES = {
    "bullet": lambda text: md.bullets([md.escape(text)]),
    "paragraph": md.escape,
    "link": lambda text: md.link(md.escape(text), "#x"),
    "heading": lambda text: md.heading(2, text, "x"),
    "cell": lambda text: md.table([text], [[text]]),
    "fold": lambda text: md.fold(text, md.escape(text)),
}


@pytest.mark.real
@pytest.mark.parametrize("extensions", ["ours", "everything"])
def test_any_text_comes_through_hugo_as_typed(tmp_path, extensions):
    generator = random.Random(0)
    texts = [
        "".join(generator.choices(PIECES, k=generator.randint(1, 6))).strip() or "a" for _ in range(1500)
    ]
    site = new_site(tmp_path)
    if extensions == "everything":
        config = (site / "hugo.toml").read_text().replace("disable = true", "disable = false")
        (site / "hugo.toml").write_text("enableEmoji = true\n" + config)
    (site / "content").mkdir()
    for name, place in PLACES.items():
        blocks = (block for text in texts for block in ("NEXT", place(text)))
        (site / "content" / f"{name}.md").write_text("+++\n+++\n" + md.join([*blocks, "NEXT"]))
    hugo(site)
    for name in PLACES:
        parts = (site / "public" / name / "index.html").read_text().split("<p>NEXT</p>")[1:-1]
        for text, part in zip(texts, parts, strict=True):
            shown = html.unescape(re.sub(r"<[^>]*>|\n", "", part))
            assert shown == text * (2 if name in ("cell", "fold") else 1), name
            assert part.count("<a ") == (name == "link"), text


def test_characters_that_cannot_be_shown_are_spelled_out():
    assert md.one_line("a\x00b\r\nc\u202ed\x1b[0m") == "a\\x00b c\\u202ed\\x1b[0m"
