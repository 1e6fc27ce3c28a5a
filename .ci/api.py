#!/usr/bin/env python3
"""Lists the public API in a folder of rustdoc's JSON, one promise a line.

A later release keeps its promises if it has every line. Types go by their last name, so moving one breaks nothing.
cargo-semver-checks does more, but takes longer to install than the rest of CI may.
"""

import json
import sys
from pathlib import Path

# Where an item lies, and what is listed on lines of its own.
LEFT_OUT = {"id", "impls", "items", "implementations", "has_body", "provided_trait_methods"}
# No program on stable Rust can name these.
UNSTABLE = {"Freeze", "UnsafeUnpin", "StructuralPartialEq"}


def plain(node):
    if isinstance(node, list):
        return [plain(one) for one in node]
    if not isinstance(node, dict):
        return node
    kept = {key: plain(value) for key, value in node.items() if key not in LEFT_OUT and value}
    if isinstance(kept.get("path"), str):
        kept["path"] = kept["path"].split("::")[-1]
    if "sig" in kept:
        kept["sig"]["inputs"] = [type_ for _name, type_ in kept["sig"].get("inputs", [])]
    return kept


def fields_of(kind):
    """The ids of a struct's or a variant's fields, and whether all of them are public."""
    if not isinstance(kind, dict):
        return [], True
    [fields] = kind.values()
    if isinstance(fields, list):
        return [one for one in fields if one is not None], None not in fields
    return fields["fields"], not fields["has_stripped_fields"]


def promises(index, item, path):
    [(kind, inner)] = item["inner"].items()

    def named(ids):
        return [index[str(one)] for one in ids if str(one) in index]

    if kind == "module":
        for member in named(inner["items"]):
            yield from members(index, member, path)
        return
    parts, closed_by = [], None
    if kind in ("struct", "variant"):
        ids, is_whole = fields_of(inner["kind"])
        parts = named(ids)
        closed_by = parts if is_whole else None
    elif kind == "enum":
        closed_by = parts = named(inner["variants"])
    elif kind == "trait":
        parts = named(inner["items"])
        closed_by = [one for one in parts if not one["inner"].get("function", {}).get("has_body")]
    is_composite = kind in ("struct", "variant", "enum")
    signature = inner.get("generics") if is_composite else inner["type"] if kind in ("constant", "assoc_const") else inner
    yield f"{path}: {kind} {'' if kind == 'macro' else json.dumps(plain(signature), sort_keys=True)}"
    # Users may build, match or implement it whole, so a new part would break them.
    if closed_by is not None and "non_exhaustive" not in json.dumps(item["attrs"]):
        yield f"{path}: has only {sorted(one['name'] for one in closed_by)}"
    for implementation in named(inner.get("impls", []) if isinstance(inner, dict) else []):
        block = implementation["inner"]["impl"]
        if not block["trait"]:
            parts = parts + named(block["items"])
        elif not block["blanket_impl"] and not block["is_negative"] and plain(block["trait"])["path"] not in UNSTABLE:
            yield f"{path}: implements {json.dumps(plain(block['trait']), sort_keys=True)}"
    for part in parts:
        yield from promises(index, part, f"{path}::{part['name']}")


def members(index, item, module):
    use = item["inner"].get("use")
    if not use:
        yield from promises(index, item, f"{module}::{item['name']}")
    elif str(use["id"]) in index:
        yield from promises(index, index[str(use["id"])], module if use["is_glob"] else f"{module}::{use['name']}")
    else:
        yield f"{module}::{'*' if use['is_glob'] else use['name']}: from {use['source'].split('::')[0]}"


for file in sorted(Path(sys.argv[1]).glob("*.json")):
    crate = json.loads(file.read_text())
    print(*promises(crate["index"], crate["index"][str(crate["root"])], file.stem), sep="\n")
