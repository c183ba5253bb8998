"""A page that Hugo has built, with all that it refers to put inside it."""

import base64
import gzip
import hashlib
import mimetypes
from pathlib import Path, PurePosixPath
from urllib.parse import unquote, urljoin, urlsplit

from bs4 import BeautifulSoup, Tag

# What serves only on the site. A chart's spec is the chart again, and no download of the run's.
_OF_THE_SITE = (
    ".skip, .masthead nav, .colophon a, .tags, link[rel=alternate], meta[property], .chart [download]"
)
# Stacks repeat their callers on every line, so they pack to a twentieth. speedscope reads them packed.
_PACKED = ".folded"


class SingleFile:
    def __init__(self, page: Path, roots: list[Path], site_address: str) -> None:
        """`roots` hold the files that the site serves, and the first of them holds `page`."""
        self._roots, self._site_address = roots, site_address
        self._address = f"/{page.parent.relative_to(roots[0]).as_posix()}/"
        self._soup = BeautifulSoup(page.read_text(encoding="utf-8"), "html.parser")
        # The addresses of the images that could not be put in.
        self.left_out: list[str] = []

        for each in self._soup.select(_OF_THE_SITE):
            each.decompose()
        for image in self._soup.select("img[src]"):
            self._embed_image(image)
        for link in self._soup.select("a[href]"):
            self._redirect(link)
        for icon in self._soup.select("link[rel=icon]"):
            icon["href"] = _data_address("icon.svg", self._read(icon["href"]) or b"")
        styles = [self._inline(each, "style", "href") for each in self._soup.select("link[rel=stylesheet]")]
        scripts = [self._inline(each, "script", "src") for each in self._soup.select("script[src]")]
        # The site's policy is a header, which a file lacks. This one also stops what custom.css may ask for.
        policy = (
            "default-src 'none'; img-src data:; font-src data:; "
            f"style-src {' '.join(styles)}; script-src {' '.join(scripts)}"
        )
        meta = self._soup.new_tag("meta", attrs={"http-equiv": "Content-Security-Policy", "content": policy})
        self._soup.select("meta[charset]")[0].insert_after(meta)

    @property
    def html(self) -> str:
        return str(self._soup)

    def _read(self, address: object) -> bytes | None:
        """None for a page, and for what the site doesn't serve."""
        url = urlsplit(urljoin(self._address, str(address)))
        path = PurePosixPath(unquote(url.path).lstrip("/"))
        if url.scheme or url.netloc or ".." in path.parts or path.name in ("index.html", "index.xml"):
            return None
        return next(((root / path).read_bytes() for root in self._roots if (root / path).is_file()), None)

    def _embed_image(self, image: Tag) -> None:
        address = str(image["src"])
        if address.startswith("data:"):
            return
        if (content := self._read(address)) is not None:
            image["src"] = _data_address(_file_name(address), content)
            return
        self.left_out.append(address)
        words = str(image.get("alt") or address)
        if image.find_parent("a"):
            image.replace_with(words)
        else:
            image.replace_with(self._soup.new_tag("a", href=address, string=words))

    def _redirect(self, link: Tag) -> None:
        """To this file, to a download within it or to the published site. Failing those, it is plain text."""
        address = str(link["href"])
        url = urlsplit(urljoin(self._address, address))
        if url.scheme:
            return
        if url.netloc:
            link["href"] = f"https:{address}"
        elif url.path == self._address:
            link["href"] = f"#{url.fragment}"
        elif (content := self._read(address)) is not None:
            name = _file_name(address)
            if name.endswith(_PACKED):
                name, content = f"{name}.gz", gzip.compress(content, mtime=0)
            link["download"], link["href"] = name, _data_address(name, content)
        elif urlsplit(self._site_address).netloc:
            link["href"] = self._site_address.rstrip("/") + url.geturl()
        else:
            link.name = "span"
            del link["href"]

    def _inline(self, tag: Tag, name: str, attribute: str) -> str:
        """Gives the hash that lets it through the policy."""
        text = (self._read(tag[attribute]) or b"").decode("utf-8-sig", errors="replace")
        # As a browser will read it, and with nothing that would end the element.
        text = text.replace("\r\n", "\n").replace(f"</{name}", f"<\\/{name}")
        attributes = {"type": "module"} if name == "script" else {}
        tag.replace_with(self._soup.new_tag(name, attrs=attributes, string=text))
        return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"


def _file_name(address: str) -> str:
    return PurePosixPath(unquote(urlsplit(address).path)).name


def _data_address(name: str, content: bytes) -> str:
    kind, packing = mimetypes.guess_type(name)
    if packing or not kind:
        kind = "application/octet-stream"
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"
