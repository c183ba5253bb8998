"""What is refused at planning, and how listed options are read. Nothing here touches a device."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchreport.errors import InputError
from benchreport.experiment.loader import load_experiment
from benchreport.experiment.resolved import public_form
from benchreport.registry import load_registry
from benchreport_plugins.treatments.mount.effective import dropped, in_effect
from benchreport_plugins.treatments.mount.filesystems import format_argv

REGISTRY = load_registry()
HEAD = """\
title = "t"
runner = "sysbench-fileio"
defaults.mount = {device = "/dev/disk/by-id/ata-SERIAL", disposable = true}
"""
# As Linux 6.1 lists them by default.
LISTED = {
    "xfs": "rw,relatime,attr2,inode64,logbufs=8,logbsize=32k,noquota",
    "ext4": "rw,relatime,dioread_nolock,nodiscard,delalloc,barrier,commit=5,data=ordered,init_itable=10",
}


@pytest.fixture
def load(tmp_path):
    def load(text, *overrides):
        (tmp_path / "e.toml").write_text(HEAD + text)
        return load_experiment(str(tmp_path / "e.toml"), REGISTRY, overrides)

    return load


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ('mount = "ext5"', 'Did you mean "ext4"?'),
        ("mount.disposable = false", "destroys everything on /dev/disk/by-id/ata-SERIAL"),
        ('mount.device = "sdb"', "full path"),
        ('mount.options = "noatime,ro"', "read-only"),
        ('mount.options = "remount,discard"', "mounted afresh"),
        ('mount.options = "logdev=/dev/sdc"', "not marked as disposable"),
        ('mount.options = "noatime discard"', "not a mount option"),
        ('mount.options = "$(reboot)"', "not a mount option"),
        ('mount.format_options = "-J device=LABEL=log"', "not marked as disposable"),
        ('mount.format_options = "-F -F"', "guards depend on it"),
        ('mount.format_options = "-qF"', "guards depend on it"),
        ('mount.format_options = "bigalloc"', "not an option of mkfs"),
        ("mount.write_cache = false", "write-through"),
    ],
)
def test_a_mistake_gets_its_fix(load, keys, message):
    with pytest.raises(InputError) as raised:
        load(f'[[variant]]\nname = "a"\n{keys}\n')
    assert message in str(raised.value)


def test_a_matrix_names_its_variants_and_only_what_varies_is_a_factor(load):
    matrix = (
        '[matrix]\nmount.filesystem = ["ext4", "XFS"]\nmount.options = ["defaults", "noatime, discard"]\n'
    )
    experiment = load(matrix, "within=mount")
    assert experiment.variants[0].name == "ext4-defaults"
    assert experiment.variants[3].factors == {"filesystem": "xfs", "mount": "noatime,discard"}
    assert "SERIAL" not in str(public_form(experiment)[0])


@pytest.mark.parametrize(
    ("filesystem", "asked", "listed_too", "missing"),
    [
        ("ext4", "barrier=0,dioread_lock", "nobarrier,nodioread_nolock", []),
        ("ext4", "init_itable,nofail,async", "", []),
        ("ext4", "commit=0", "", ["commit=0 (the kernel has commit=5)"]),
        ("ext4", "barrier,nobarrier", "nobarrier", ["barrier (the kernel has nobarrier)"]),
        ("ext4", "strictatime", "", ["strictatime"]),
        ("xfs", "logbsize=32768,allocsize=1m,nodiscard", "allocsize=1024k", []),
        ("xfs", "nobarrier", "", ["nobarrier"]),
        ("xfs", "discard", "", ["discard"]),
        ("xfs", "norelatime", "", ["norelatime (the kernel has relatime)"]),
    ],
)
def test_an_option_holds_only_on_the_kernels_word(filesystem, asked, listed_too, missing):
    listed = f"{LISTED[filesystem]},{listed_too}".strip(",").split(",")
    assert dropped(filesystem, asked.split(","), listed) == missing


def test_noatime_already_covers_folders():
    assert in_effect("xfs", ["noatime"]) == in_effect("xfs", ["noatime", "nodiratime"])
    assert in_effect("xfs", ["relatime"]) != in_effect("xfs", ["relatime", "nodiratime"])


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.sampled_from(["z", "noz"]), st.text("0123kmg=_", max_size=25), st.sampled_from(list(LISTED)))
def test_an_unknown_option_holds_exactly_when_it_is_listed(start, rest, filesystem):
    option, listed = start + rest, LISTED[filesystem].split(",")
    assert dropped(filesystem, [option], listed) == [option]
    assert dropped(filesystem, [option], [*listed, option]) == []


def test_the_users_extended_options_join_ours():
    argv = format_argv("ext4", ["-E", "stride=16", "-O", "bigalloc", "-Enodiscard"], "uuid")
    assert argv.count("-E") == 1
    assert argv[argv.index("-E") + 1] == "lazy_itable_init=0,lazy_journal_init=0,stride=16,nodiscard"
