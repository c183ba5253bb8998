"""Making a site with the real theme, building it with the real Hugo, and serving it as Netlify would."""

import functools
import json
import os
import shutil
import subprocess
import threading
from contextlib import contextmanager
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

ROOT = Path(__file__).parents[2]
OPEN_FOLDS = "document.querySelectorAll('details').forEach(fold => fold.open = true)"


def new_site(folder):
    shutil.copytree(ROOT / "layouts", folder / "layouts")
    shutil.copytree(
        ROOT / "site", folder / "site", ignore=shutil.ignore_patterns("vendor"), dirs_exist_ok=True
    )
    shutil.copy(ROOT / "hugo.toml", folder)
    return folder


def hugo(site, *arguments):
    command = ["hugo", "build", "--panicOnWarning", "--printPathWarnings", *arguments]
    environment = os.environ | {"HUGO_IGNORELOGS": "no-base-url"}
    result = subprocess.run(command, cwd=site, env=environment, capture_output=True, text=True, timeout=120)
    assert result.returncode == 0, result.stdout + result.stderr
    assert "WARN" not in result.stdout + result.stderr


class _Handler(SimpleHTTPRequestHandler):
    def end_headers(self):
        self.send_header("Content-Security-Policy", "default-src 'self'")
        super().end_headers()

    def log_message(self, *arguments):
        pass


@contextmanager
def serve(folder):
    with ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(_Handler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def write_page(site, path, description, body="", date="2026-01-01", **params):
    folder = site / "content" / path
    folder.mkdir(parents=True)
    front = {"title": folder.name, "date": date, "description": description, "params": params}
    (folder / "index.md").write_text(f"{json.dumps(front)}\n{body}")
    return folder


def long_table(columns):
    rows = [[f"random-points_range={row} *Reads by key*", *["1.00"] * columns] for row in range(60)]
    header = ["Test", *(f"gcc_O{column}" for column in range(columns))]
    return "".join(f"| {' | '.join(row)} |\n" for row in [header, [":--", *["--:"] * columns], *rows])
