"""Debian's kernel packages in their newer form, from a repository of our own."""

import hashlib
import os
import subprocess
from importlib.resources import files

import pytest

RELEASE = "7.2.1+deb14-amd64"
PACKAGES = {
    f"linux-image-{RELEASE}": ({}, f"linux-base, linux-binary-{RELEASE}, linux-modules-{RELEASE}"),
    f"linux-binary-{RELEASE}": ({f"usr/lib/modules/{RELEASE}/vmlinuz": "kernel"}, ""),
    f"linux-modules-{RELEASE}": ({f"usr/lib/modules/{RELEASE}/modules.order": ""}, ""),
}


@pytest.mark.real
def test_an_image_package_that_is_a_stub_brings_its_kernel_and_modules(tmp_path):
    index = []
    for name, (contents, depends) in PACKAGES.items():
        control = f"Package: {name}\nVersion: 1\nArchitecture: all\nMaintainer: none\nDescription: none\n"
        control += f"Depends: {depends}\n" if depends else ""
        for path, text in (contents | {"DEBIAN/control": control}).items():
            (tmp_path / name / path).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name / path).write_text(text)
        deb = tmp_path / f"{name}.deb"
        subprocess.run(["dpkg-deb", "--build", tmp_path / name, deb], check=True)
        digest = hashlib.sha256(deb.read_bytes()).hexdigest()
        index.append(f"{control}Filename: ./{deb.name}\nSize: {deb.stat().st_size}\nSHA256: {digest}\n")
    (tmp_path / "Packages").write_text("\n".join(index))
    (tmp_path / "sources.list").write_text(f"deb [trusted=yes] copy:{tmp_path} ./\n")
    (tmp_path / "lists/partial").mkdir(parents=True)
    places = {
        "Etc::sourcelist": "sources.list",
        "Etc::sourceparts": "lists/partial",
        "State::lists": "lists",
        "Cache": ".",
    }
    (tmp_path / "apt.conf").write_text(
        "".join(f'Dir::{key} "{tmp_path}/{to}";\n' for key, to in places.items())
    )
    env = os.environ | {"APT_CONFIG": str(tmp_path / "apt.conf")}
    subprocess.run(["apt-get", "update"], env=env, check=True)

    script = files("benchreport_plugins.hosts.qemu").joinpath("fetch_kernel.sh").read_text()
    subprocess.run(
        ["sh", "-c", script, "sh", f"linux-image-{RELEASE}", tmp_path / "kernel"], env=env, check=True
    )
    assert (tmp_path / f"kernel/boot/vmlinuz-{RELEASE}").read_text() == "kernel"
    assert (tmp_path / f"kernel/lib/modules/{RELEASE}/modules.dep").exists()
