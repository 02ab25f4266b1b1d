#!/usr/bin/env python3
"""Holds the add-on catalogue against AWS's schemas, both ways. Needs PyYAML.

Every key in the catalogue must be in the schema, with a type that fits. And every key in the schema must be in the
catalogue: under `settings`, under `related`, or under `noField` with the reason why it sets no guarded field.
And where the schema has a default, the catalogue must have the same, or the reason for another under `otherDefaults`.

Usage: check-catalogue.py FOLDER, which holds ADDON.json for each add-on to check, from:
  aws eks describe-addon-configuration --addon-name ADDON --addon-version VERSION --query configurationSchema --output text
"""
import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

CATALOGUE = Path(__file__).resolve().parent.parent / "src/addons/catalogue"
KINDS_BY_JSON_TYPE = {
    "string": ["string", "boolean-string", "integer-string", "compute-type", "millicores", "mebibytes"],
    "boolean": ["boolean", "switch", "bare-switch"],
    "integer": ["integer", "integer-or-percent"],
    "array": ["list", "added-variables", "added-items", "added-arguments", "repeated"],
    "object": ["map", "merged-map", "whole-resources", "each-key", "argument-map", "pairs"],
}
JSON_TYPES = {kind: json_type for json_type, kinds in KINDS_BY_JSON_TYPE.items() for kind in kinds}
FORMATS = {"boolean-string": "boolean", "integer-string": "integer"}
RESOURCES = {"resources": ["cpu", "memory"], "open-resources": ["cpu", "memory", "ephemeral-storage"]}
Schema = dict[str, Any]
# A type's name, or the words that a key takes. None for a key that is only named.
Kind = str | list[str] | None


def keys_of_entry(entry: Schema) -> Iterator[tuple[str, Kind]]:
    key, kind = entry.get("key"), entry.get("type")
    if isinstance(kind, str) and kind in RESOURCES:
        yield from ((f"{key}.{side}.{name}", "string") for side in ("requests", "limits") for name in RESOURCES[kind])
    elif "variables" in entry:
        yield from ((f"{key}.{name}", kind) for name, kind in entry["variables"].items())
    elif key:
        yield key, kind
    yield from ((switch, "boolean") for switch in entry.get("turnsOff", []) + entry.get("turnsOn", []))
    yield from ((related, None) for related in entry.get("related", []))
    for part in entry.get("parts", []):
        if isinstance(part, dict):
            yield from keys_of_entry(part)


def keys_of(addon: Schema) -> Iterator[tuple[str, Kind]]:
    for places in addon["settings"].values():
        for entries in places.values():
            for entry in entries:
                yield from keys_of_entry(entry)
    for places in addon.get("related", {}).values():
        yield from ((key, None) for keys in places.values() for key in keys)
    yield from ((key, None) for key in addon.get("noField", {}))


def resolve(node: Schema, root: Schema) -> Schema:
    while "$ref" in node:
        steps, node = node["$ref"].split("/")[1:], root
        for step in steps:
            node = node[step]
    return node


def fault_in(key: str, kind: Kind, root: Schema) -> str | None:
    node = resolve(root, root)
    for step in key.split("."):
        if step not in node.get("properties", {}):
            is_resource = step in ("requests", "limits", *RESOURCES["open-resources"])
            return None if is_resource and node.get("additionalProperties") is not False else "no such key"
        node = resolve(node["properties"][step], root)
    words = sorted(word for word in node.get("enum", []) if word is not None)
    if kind is None:
        return None
    if isinstance(kind, list) or words:
        allowed = ["false", "true"] if kind == "boolean-string" else sorted(kind)
        return None if allowed == words else f"the schema allows {words}"
    if not node.keys() & {"type", "anyOf", "oneOf"}:
        return None
    types = str([option.get("type") for option in node.get("anyOf", node.get("oneOf", [node]))]).replace("number", "integer")
    if f"'{JSON_TYPES[kind]}'" not in types or (JSON_TYPES[kind] == "string" and node.get("format") != FORMATS.get(kind)):
        return f"{kind} does not fit {types}, format {node.get('format')}"
    return None


def settings_of(addon: Schema) -> Iterator[Schema]:
    entries = [entry for places in addon["settings"].values() for entries in places.values() for entry in entries]
    parts = [part for entry in entries for part in entry.get("parts", []) if isinstance(part, dict)]
    return (entry for entry in entries + parts if "key" in entry)


def default_in(key: str, root: Schema) -> Any:
    """The key's own default, or else its part of a parent's."""
    node, default = resolve(root, root), None
    for step in key.split("."):
        child = node.get("properties", {}).get(step, {})
        node = resolve(child, root)
        default = child.get("default", node.get("default", default.get(step) if isinstance(default, dict) else None))
    # Some schemas wrap the default of `affinity` in its own name.
    return default[step] if isinstance(default, dict) and list(default) == [step] else default


def as_stored(value: Any) -> Any:
    """The API server drops empty texts, and a chart writes a number or a boolean and its text alike."""
    if isinstance(value, dict):
        return {key: as_stored(item) for key, item in value.items() if item != ""}
    return [as_stored(item) for item in value] if isinstance(value, list) else str(value).lower()


def fault_in_default(entry: Schema, root: Schema) -> str | None:
    wanted = default_in(entry["key"], root)
    own = [entry[name] for name in ("default", "alsoDefault", "alwaysHas") if name in entry]
    # An empty default leaves the field to the chart, and a switch that is off is not written.
    if wanted in (None, "", [], {}) or (not own and as_stored(wanted) == "false"):
        return None
    if "prefix" in entry:
        wanted = f"{entry['prefix']}{wanted}"
    return None if as_stored(wanted) in map(as_stored, own) else f"EKS's default is {json.dumps(wanted)}, not {json.dumps(own)}"


def unaccounted(node: Schema, root: Schema, known: set[str], prefix: str = "") -> Iterator[str]:
    """The schema's keys under `node` that are not known, and have no known key above them."""
    for name, child in resolve(node, root).get("properties", {}).items():
        key, child = prefix + name, resolve(child, root)
        if key in known:
            continue
        if child.get("properties"):
            yield from unaccounted(child, root, known, f"{key}.")
        elif not any(other.startswith(f"{key}.") for other in known):
            yield key


def main(folder: Path) -> int:
    passed = failed = 0
    for source in sorted(CATALOGUE.iterdir()):
        addon = yaml.safe_load(source.read_text())
        file = folder / f"{addon['name']}.json"
        if not file.exists():
            print(f"{addon['name']}: not checked, since there is no {file}")
            continue
        schema = json.loads(file.read_text())
        keys = list(keys_of(addon))
        faults = [(key, fault_in(key, kind, schema)) for key, kind in keys]
        faults += [(key, "the catalogue lacks it") for key in unaccounted(schema, schema, {key for key, _ in keys})]
        faults += [(entry["key"], fault_in_default(entry, schema)) for entry in settings_of(addon)
                   if entry["key"] not in addon.get("otherDefaults", {})]
        for key, fault in faults:
            if fault:
                print(f"{addon['name']} {key}: {fault}")
                failed += 1
            else:
                passed += 1
    print(f"{passed} passed, {failed} failed")
    return bool(failed or not passed)


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])) if len(sys.argv) == 2 else __doc__)
