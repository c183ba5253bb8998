"""`--set KEY=VALUE`."""

from typing import Any

from benchreport.api import as_text
from benchreport.errors import InputError, suggest
from benchreport.experiment.document import Document, KeyPath, parse_toml, split_key


def apply_override(document: Document, assignment: str) -> None:
    key, equals, text = assignment.partition("=")
    parts = split_key(key)
    if not equals or not parts:
        raise InputError(f"--set {key}: write KEY=VALUE, such as rounds=5 or workload.seconds=30.")
    path = _variant_path(document, parts, key) if parts[0] == "variant" and len(parts) > 1 else tuple(parts)
    node: Any = document.data
    for depth, part in enumerate(path[:-1]):
        node = node[part] if isinstance(part, int) else node.setdefault(part, {})
        if not isinstance(node, list if isinstance(path[depth + 1], int) else dict):
            raise InputError(f'--set {key}: "{part}" is a value, so it has no keys. Set it whole.')
    node[path[-1]] = _value(text)
    document.overrides[path] = key


def _variant_path(document: Document, parts: list[str], key: str) -> KeyPath:
    """`variant.NAME.key`, where the name may itself hold dots, as 8.4 does."""
    variants = document.data.get("variant")
    names = [
        str(as_text(variant.get("name", ""))) if isinstance(variant, dict) else ""
        for variant in (variants if isinstance(variants, list) else [])
    ]
    for end in range(len(parts) - 1, 1, -1):
        if (name := ".".join(parts[1:end])) in names:
            return ("variant", names.index(name), *parts[end:])
    raise InputError(f"--set {key}: write variant.NAME.KEY with a variant's name. {suggest(parts[1], names)}")


def _value(text: str) -> Any:
    """A TOML value, or else plain text, since shells strip quotes."""
    try:
        parsed = parse_toml(f"value = {text}")
    except (ValueError, RecursionError):
        if text.startswith("[") and text.endswith("]"):
            return [_value(item.strip()) for item in text[1:-1].split(",")]
        return text
    value = parsed["value"]
    if isinstance(value, list | dict) or (isinstance(value, str) and text.strip()[-1] in "\"'"):
        return value
    return value if isinstance(value, int | float) and "#" not in text else text
