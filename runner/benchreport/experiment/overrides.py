"""`--set KEY=VALUE`, and `KEY+=ITEM` and `KEY-=ITEM` for lists."""

from copy import deepcopy
from typing import Any

from benchreport.api import as_text
from benchreport.errors import InputError, suggest
from benchreport.experiment.document import Document, parse_toml, split_key
from benchreport.experiment.marks import KeyPath


def apply_override(document: Document, assignment: str) -> None:
    key, equals, text = assignment.partition("=")
    sign = key[-1:] if key.endswith(("+", "-")) else ""
    key = key.removesuffix(sign)
    parts = split_key(key)
    if not equals or not parts:
        raise InputError(f"--set {key}: write KEY=VALUE, such as rounds=5 or workload.seconds=30.")
    path = _variant_path(document, parts, key) if parts[0] == "variant" and len(parts) > 1 else tuple(parts)
    node: Any = document.data
    for depth, part in enumerate(path[:-1]):
        node = node[part] if isinstance(part, int) else node.setdefault(part, {})
        if not isinstance(node, list if isinstance(path[depth + 1], int) else dict):
            raise InputError(f'--set {key}: "{part}" is a value, so it has no keys. Set it whole.')
    if not sign:
        node[path[-1]] = _value(text)
        document.overrides[path] = key
        return
    if path[-1] not in node:
        raise InputError(f"--set {key}{sign}=: the experiment has no {key} to change. Set it whole, with =.")
    items = node[path[-1]] = _as_list(node[path[-1]])
    for item in _as_list(_value(text)):
        if sign == "-":
            _remove(document, path, items, _name(item))
        else:
            items.append(_next_variant(items, item) if path == ("variant",) else item)
            document.overrides[(*path, len(items) - 1)] = f"{key}+={text}"


def _remove(document: Document, path: KeyPath, items: list[Any], name: str) -> None:
    names = [_name(item) for item in items]
    if name not in names:
        key = ".".join(part for part in path if isinstance(part, str))
        raise InputError(f'--set {key}-={name}: {key} has no "{name}". {suggest(name, names)}')
    index = names.index(name)
    del items[index]
    # Messages about the items after it must still name their own lines.
    document.lines = _closed_up(document.lines, path, index)
    document.overrides = _closed_up(document.overrides, path, index)
    if path == ("variant",):
        document.data["base"] = [b for b in _as_list(document.data.get("base", [])) if _name(b) != name]


def _closed_up(places: dict[KeyPath, Any], path: KeyPath, removed: int) -> dict[KeyPath, Any]:
    moved, depth = {}, len(path)
    for key, place in places.items():
        index = key[depth] if key[:depth] == path and len(key) > depth else None
        if not isinstance(index, int) or index < removed:
            moved[key] = place
        elif index > removed:
            moved[(*path, index - 1, *key[depth + 1 :])] = place
    return moved


def _next_variant(variants: list[Any], item: Any) -> Any:
    """A bare name gives a copy of the last variant. If that is named after its release, so is the copy."""
    if isinstance(item, dict):
        return item
    last = deepcopy(variants[-1]) if variants and isinstance(variants[-1], dict) else {}
    server = last.get("server")
    if isinstance(server, dict) and _name(server.get("version")) == _name(last):
        server["version"] = item
        if isinstance(factors := last.get("factors"), dict):
            factors |= {name: item for name, level in factors.items() if _name(level) == _name(last)}
    return last | {"name": item}


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _name(item: Any) -> str:
    return str(as_text(item.get("name", "") if isinstance(item, dict) else item))


def _variant_path(document: Document, parts: list[str], key: str) -> KeyPath:
    """`variant.NAME.key`, where the name may itself hold dots, as 8.4 does."""
    variants = document.data.get("variant")
    names = [_name(v) if isinstance(v, dict) else "" for v in variants] if isinstance(variants, list) else []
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
