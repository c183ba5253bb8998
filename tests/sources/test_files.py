"""A file's encoding and compression come from its content alone."""

import bz2
import gzip
import io
import lzma
import subprocess
import sys
import zipfile
from pathlib import Path

import openpyxl
import pytest
from xopen import xopen

from benchreport import decoding
from benchreport.errors import InputError
from benchreport.sources import load

LOG = (Path(__file__).parents[1] / "plugins/sysbench/1.0.txt").read_text()
TABLE = b"test,qps\nscan,12.5\n"
PACKERS = {"gzip": gzip.compress, "bzip2": bz2.compress, "xz": lzma.compress}


@pytest.fixture
def read(tmp_path):
    def read(content, name="a.txt"):
        (tmp_path / name).write_bytes(content)
        rows = load([str(tmp_path / name)], lambda _: None).measurements
        return {row.test: row.value for row in rows if row.metric == "qps"}

    return read


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8", "utf-8-sig", "utf-16", "utf-32"])
@pytest.mark.parametrize(
    "name", ["é", "café", "Größe", "año", "5 µs", "€", "a–b", "“x”", "2×", "±1°", "œuvre"]
)
@pytest.mark.parametrize("ending", ["", "\n"], ids=["odd", "even"])
def test_a_short_file_keeps_its_letters(read, encoding, name, ending):
    assert read(f"test,qps\n{name},1{ending}".encode(encoding)) == {name: 1}


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8"])
def test_the_first_accent_may_come_late(read, encoding):
    rows = "".join(f"{'t' * 500}{number},1\n" for number in range(3000))
    assert read(f"test,qps\n{rows}café,2\n".encode(encoding))["café"] == 2


@pytest.mark.parametrize(
    "content",
    [
        f"{LOG}é".encode()[:-1],
        f"{LOG}$ ".encode("utf-16")[:-1],
        f"終了、です\n{LOG}".encode("shift-jis"),
        LOG.encode() + bytes(range(256)),
        LOG.encode() + bytes(5000),
    ],
    ids=["half a letter", "half a UTF-16 letter", "another code page", "binary output", "a hole"],
)
def test_bytes_around_a_log_do_not_hide_it(read, content):
    assert read(content) == {"read-write": 8176.25}


@pytest.mark.parametrize("pack", [bytes, *PACKERS.values()], ids=["plain", *PACKERS])
@pytest.mark.parametrize("name", ["a", "a.csv", "a.gz", "a.xz"])
def test_the_extension_does_not_matter(read, pack, name):
    assert read(pack(TABLE), name) == {"scan": 12.5}


def test_zstd_is_no_part_of_a_variants_name(tmp_path):
    with xopen(tmp_path / "a.csv.zst", "wb", threads=0) as packed:
        packed.write(TABLE)
    (row,) = load([str(tmp_path / "a.csv.zst")], pytest.fail).measurements
    assert (row.variant, row.value) == ("a", 12.5)


def test_a_pipe_may_be_packed():
    command = [sys.executable, "-m", "benchreport", "export", "-"]
    assert b",12.5," in subprocess.check_output(command, input=gzip.compress(TABLE))


@pytest.mark.parametrize("packer", PACKERS)
@pytest.mark.parametrize("end", [8, 100, -1])
def test_a_packed_file_that_is_cut_short_is_refused(read, packer, end):
    with pytest.raises(InputError, match=r"a\.txt: the packed file is damaged or cut short"):
        read(PACKERS[packer](LOG.encode())[:end])


def test_a_workbook_may_be_packed(read):
    book, saved = openpyxl.Workbook(), io.BytesIO()
    book.active.append(["test", "qps"])
    book.active.append(["scan", 12.5])
    book.save(saved)
    assert read(gzip.compress(saved.getvalue())) == {"scan": 12.5}


def zipped(content):
    saved = io.BytesIO()
    with zipfile.ZipFile(saved, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a.csv", content)
    return saved.getvalue()


def test_an_archive_is_refused(read):
    with pytest.raises(InputError, match="not a text file or a workbook"):
        read(zipped(TABLE))


@pytest.mark.parametrize("pack", [bytes, zipped, *PACKERS.values()], ids=["plain", "zip", *PACKERS])
def test_the_size_limit_counts_unpacked_bytes(read, monkeypatch, pack):
    monkeypatch.setattr(decoding, "MOST_MIB", 1)
    with pytest.raises(InputError, match="larger than the limit"):
        read(pack(TABLE + b"\n" * 2**20))


@pytest.mark.parametrize("command", ["compare", "run"])
def test_utf_16_with_no_mark_is_refused_by_that_name(cli, tmp_path, command):
    (tmp_path / "a.txt").write_bytes("test,a,b\nread,1,2\n".encode("utf-16-le"))
    status, _, said = cli(command, "a.txt")
    assert (status, "UTF-16" in said, "byte-order mark" in said) == (2, True, True)
