import pytest

from benchreport.execution.scrubber import Scrubber, secret_values


@pytest.fixture
def scrubber():
    scrubber = Scrubber()
    scrubber.add_secrets(["s3cr.t", ""])
    scrubber.add(
        {"ann": "<user>", "/home/ann": "<home>", "/data/my disk": "<scratch>", "db7": "<host>", "/": "x"}
    )
    return scrubber


@pytest.mark.parametrize(
    ("raw", "clean"),
    [
        ("open /home/ann/pg/bin: owned by ann.", "open <home>/pg/bin: owned by <user>."),
        ("--datadir=/data/my disk/1", "--datadir=<scratch>/1"),
        ("reading '/srv/projects/x/db.ibd'", "reading '<path>/db.ibd'"),
        ("in /home/bob: denied", "in <home>: denied"),
        ("db7-relay-bin.0001 and db7_slow.log", "<host>-relay-bin.0001 and <host>_slow.log"),
        ("denied for 'bob'@'10.1.2.3' from 10.1.2.3:5", "denied for <account> from <address>:5"),
        ("using s3cr.t; --mysql-password='a b' x", "using <password>; --mysql-password=<password> x"),
    ],
)
def test_private_text_is_replaced(scrubber, raw, clean):
    assert scrubber.clean(raw) == clean


@pytest.mark.parametrize(
    "text",
    [
        "cannot plan; annual",
        "qps: 1.5 (r/w/o: 1.0/0.5/0.0) err/s: 0.00",
        "/usr/sbin/mariadbd: ready, see https://example.org/docs/page",
        "10.11.19-MariaDB on 127.0.0.1, kernel 5.15.90.1-standard",
    ],
)
def test_other_text_is_left_alone(scrubber, text):
    assert scrubber.clean(text) == text


def test_an_experiment_keeps_its_words_but_not_its_paths_or_secrets(scrubber):
    table = {
        "title": "ann /a/b",
        "settings": {"tmpdir": "/home/ann/t", "report_password": "hunter2", "x": "ann"},
    }
    assert scrubber.clean_table(table) == {
        "title": "ann /a/b",
        "settings": {"tmpdir": "<home>/t", "report_password": "<private>", "x": "ann"},
    }
    assert secret_values(table) == ["hunter2"]
