"""A variant's `mount` table."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from benchreport.api import Device, Many, Options, Text

CacheMode = Literal["write-back", "write-through"]

_OPTION = re.compile(r"[A-Za-z][\w.-]*(=[\w.:-]+)?", re.ASCII)
_NOT_AFRESH = "the device is always mounted afresh, as it is"
_ELSEWHERE = "it would write to a device that is not marked as disposable"
_REFUSED = {
    r"ro": "a benchmark can't use a read-only filesystem",
    r"remount|r?bind|move|loop|offset|sizelimit|helper|(verity\.|X-mount\.|x-mount\.).*": _NOT_AFRESH,
    r"journal_dev|journal_path|logdev|rtdev": _ELSEWHERE,
}


class MountOptions(Options):
    filesystem: Literal["ext4", "xfs"] = "ext4"
    """What the device is formatted with, afresh for each round."""
    options: Many[Text] = []
    """Mount options, as a list or joined by commas."""
    format_options: Text = ""
    """More arguments for mkfs, such as "-m bigtime=0" for a kernel that is older than mkfs."""
    write_cache: CacheMode | None = None
    """The mode of the disk's own cache. Default: it is left alone."""
    # A real host's is private: a link names a serial number, and a copy must not format the reader's disk.
    device: Device | Annotated[list[Device], Field(min_length=1)] = ""
    """The disk, partition or volume to format. With a list of one for each variant, they can take turns."""
    disposable: bool = False
    """Your word that everything on the device may be destroyed."""

    @field_validator("filesystem", mode="before")
    @classmethod
    def _in_lower_case(cls, name: Any) -> Any:
        return name.strip().lower() if isinstance(name, str) else name

    @field_validator("write_cache", mode="before")
    @classmethod
    def _as_sysfs_spells_it_too(cls, mode: Any) -> Any:
        return re.sub(r"^write[ _]?(?=\w)", "write-", mode.lower()) if isinstance(mode, str) else mode

    @field_validator("options")
    @classmethod
    def _one_by_one(cls, given: list[str]) -> list[str]:
        options = [word.strip() for text in given for word in text.split(",")]
        options = [option for option in dict.fromkeys(options) if option not in ("", "defaults")]
        for option in options:
            for pattern, reason in _REFUSED.items():
                if re.fullmatch(pattern, option.partition("=")[0]):
                    raise ValueError(f'"{option}" can\'t be used: {reason}. Remove it.')
            if not _OPTION.fullmatch(option):
                raise ValueError(f'"{option}" is not a mount option. Write them as in "noatime,commit=30".')
        return options

    @field_validator("format_options")
    @classmethod
    def _only_this_device(cls, text: str) -> str:
        words = text.split()
        for before, word in zip(["", *words], words, strict=False):
            if re.search(r"/|(dev|device|name|offset)=", word):
                raise ValueError(f'"{word}" can\'t be used: {_ELSEWHERE}. Remove it.')
            if re.match(r"-[cjnqv]*[FfLU]|.*uuid=", word):
                raise ValueError(f"\"{word}\" can't be used: the device's guards depend on it. Remove it.")
            if not word.startswith("-") and not re.fullmatch(r"-\w", before):
                raise ValueError(
                    f'"{word}" is not an option of mkfs, or its value. Write as in "-O bigalloc".'
                )
        return " ".join(words)

    @model_validator(mode="after")
    def _on_a_disposable_device(self) -> Self:
        # A post's copy of the experiment, which says <private>, is valid until it is run.
        if not all(device.startswith(("/", "<")) for device in self.devices):
            raise ValueError('name the device to format by its full path, such as device = "/dev/vdb".')
        if not self.disposable:
            named = " and ".join(self.devices)
            raise ValueError(
                f"formatting destroys everything on {named}. If you agree, set disposable = true."
            )
        return self

    @property
    def devices(self) -> list[str]:
        return [self.device] if isinstance(self.device, str) else list(dict.fromkeys(self.device))
