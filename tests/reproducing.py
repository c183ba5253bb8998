"""Doing as a post's Reproduce section says, with nothing but what Hugo has published."""

import html
import re
import shlex
import subprocess
from urllib.parse import unquote

from tests import forked
from tests.site.built import hugo, new_site


def built_posts(site):
    hugo(new_site(site))
    return sorted(page.parent for page in site.glob("public/posts/*/index.html"))


def instructions(post):
    """The words up to the section's first listing, and that listing."""
    section = (post / "index.html").read_text().partition('id="reproduce"')[2]
    words, commands = re.match(r"(?s)(.*?)<pre><code>(.*?)</code>", section).groups()
    return words, html.unescape(commands)


def download(post, folder):
    """As a browser saves each link: under its last part, and with no mode. Gives the commands."""
    words, commands = instructions(post)
    folder.mkdir()
    for address in re.findall(r'<a href="([^"#]+)"', words):
        source = post / unquote(html.unescape(address))
        (folder / source.name).write_bytes(source.read_bytes())
    return commands.splitlines()


def obey(commands, folder, *more):
    """Gives what the last one printed. `more` is added to benchreport's arguments."""
    for line in commands:
        program, *arguments = shlex.split(line)
        if program == "benchreport":
            done = forked.run([*arguments, *more], folder, 900)
        else:
            done = subprocess.run(line, shell=True, cwd=folder, capture_output=True, text=True)
        assert done.returncode == 0, f"{line}\n{done.stderr}"
    return done.stdout
