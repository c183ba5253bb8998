import pytest
from tests.hidden_losses import copy_case

from benchreport.execution.record.scrubber import Scrubber
from benchreport.execution.record.secret_values import secret_values, withheld_variables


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
        ("psql --password hunter2 -l", "psql --password <password> -l"),
        ("DB_PASS=it's; sh -c 'credentials=a'", "DB_PASS=<password> sh -c 'credentials=<password>'"),
        ("postgres://bob:p@ss@db7/x", "postgres://<account>@<host>/x"),
        ("from [2001:db8::7]:5432, fe80::1%eth0: no", "from [<address>]:5432, <address>: no"),
        ("in /mnt/big disk/acme (old)/x.db now", "in <path>/x.db now"),
        ("/home/Bob Smith/pg and /srv/a\\ b/c/d", "<home>/pg and <path>/d"),
        ("GET https://api.corp.test:8443/v1?sig=a1b2 failed", "GET https://<host>:8443/v1?<private> failed"),
        ("> Authorization: Basic Ym9iOng=", "> Authorization: Basic <password>"),
        (
            "cc -I/srv/acme/inc -L/home/bob/lib -isystem/home/ann/x",
            "cc -I<path>/inc -L<home>/lib -isystem<home>/x",
        ),
        ("a >>/srv/acme/log 2>/home/ann/e </srv/acme/in", "a >><path>/log 2><home>/e <<path>/in"),
        ("-o/data/my disk/1 file:///srv/acme/repo", "-o<scratch>/1 file://<path>/repo"),
        ("reported by bob.lee+ci@mail.acme.test.", "reported by <email>."),
        ("at 2001:db8:0:1:2:3:4:5.", "at <address>."),
    ],
)
def test_private_text_is_replaced(scrubber, raw, clean):
    assert scrubber.clean(raw) == clean


@pytest.mark.parametrize(
    "text",
    [
        "cannot plan; annual",
        "cp /usr/bin/a /bin/b; curl http://localhost:80/?n=1 http://127.0.0.1/",
        "<site>/data/run/x, -I/usr/include/x, 2>/dev/null, git@github.com:a/b.git, memcpy@GLIBC_2.2.5",
        "x264 --pass=2 --cache-bypass=on",
        "qps: 1.5 (r/w/o: 1.0/0.5/0.0) err/s: 0.00",
        "/usr/sbin/mariadbd: ready, see https://example.org/docs/page",
        "12:30:45 std::vector, Add::face(), 1::int, on ::1 and [::]:80",
        "10.11.19-MariaDB on 127.0.0.1, kernel 5.15.90.1-standard",
    ],
)
def test_other_text_is_left_alone(scrubber, text):
    assert scrubber.clean(text) == text


# In parts, so that no scanner takes them for real ones.
@pytest.mark.parametrize(
    "said",
    [
        "Use ghp_" + "a1B" * 12,
        "Add AKIA" + "Q7" * 8,
        "Set the token: " + "c0ffee" * 4,
        "With " + "aB3dE7" * 5,
    ],
)
def test_a_token_that_nobody_declared_is_withheld_from_a_subject(scrubber, said):
    assert scrubber.clean_output(f"{said} in CI") == f"{said.rpartition(' ')[0]} <password> in CI"


def test_a_commits_words_and_files_are_otherwise_kept(scrubber):
    subject = (
        f"Revert {'c0ffee' * 6}: the key lookup in TestReadWrite64BitAlignment, token bucket-refill-rate"
    )
    assert scrubber.clean_output(subject) == subject
    names = ["keys/bob@acme.test.pub", "ann/icon@2x.png"]
    assert [*map(scrubber.clean_file_name, names)] == ["keys/<email>", "ann/icon@2x.png"]


def test_a_dry_run_shows_no_path_that_follows_a_flag(tmp_path, benchreport):
    copy_case("private-path-after-flag", tmp_path)
    shown = benchreport("run", "--dry-run").stdout
    assert all(each in shown for each in ("-I<path>/include", "-L<path>/lib", ">><path>/log"))
    assert "acme-private" not in shown.partition("publish")[2]


def test_an_experiment_keeps_its_labels_and_nothing_private(scrubber):
    scrubber.add({"postgres": "<user>"})
    labels = {"title": "ann /a/b", "host": "db7", "factors": {"owner": "ann"}, "source": "postgres"}
    table = labels | {
        "settings": {"tmpdir": "/home/ann/t", "db_pass": "hunter2", "host": "ann@db7 10.1.2.3"},
        "argv": ["x", "--password", "hunter3", "--token=hunter4", "mysql://u:hunter5@h", "pwd=$PASS"],
    }
    assert scrubber.clean_table(table) == labels | {
        "settings": {"tmpdir": "<home>/t", "db_pass": "<private>", "host": "<user>@<host> <address>"},
        "argv": [
            "x",
            "--password",
            "<private>",
            "--token=<password>",
            "mysql://<account>@<host>",
            "pwd=<password>",
        ],
    }
    assert secret_values(table) == ["hunter2", "hunter3", "hunter4", "hunter5"]


def test_a_secret_is_found_however_long_or_short_it_and_its_name_are(scrubber):
    name, long = "TOKEN_FOR_THE_NIGHTLY_BENCHMARK_HOST", "t" * 300
    assert scrubber.clean(f"{name}=abcd") == f"{name}=<password>"
    values = [f"https://u:{long}@h", "pg://u:hunter6@h/x?by=a@b", "'PWD=hunter7';x"]
    assert secret_values(values) == [long, "hunter6", "hunter7"]
    argv = ["--password", "x", "--pass", "2"]
    assert scrubber.clean_table(argv) == ["--password", "<private>", "--pass", "2"]


def test_flags_that_only_look_like_passwords_are_kept():
    argv = ["cc", "-pipe", "-pthread", "-pedantic-errors", "-p5432", "-p{level}", "mkdir -p out", "-print0"]
    assert secret_values(argv) == []


def test_only_harmless_variables_are_published():
    harmless = {
        "N": "4",
        "SIZE": "1.5G",
        "MALLOC_CONF": "narenas:1",
        "LC_ALL": "C",
        "T": "{threads}",
        "M": "own",
    }
    others = {"MODE": "fast", "DB_PIN": "1234", "URL": "left-{variant}-right"}
    found = set(withheld_variables({"workload": {"env": harmless | others}}, public={"own"}))
    assert found == {*others.values(), "left-", "-right"}
