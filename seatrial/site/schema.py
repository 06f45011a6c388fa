"""The JSON Schema of site files, for editors. It sees values after YAML has typed them, so `validate` is stricter."""

from __future__ import annotations

import json
from typing import Any

from seatrial.site import sbatch, values
from seatrial.site.parsing.grammar import ListOf, MapOf, Rule, SectionRule, site_rule
from seatrial.site.values import ValueKind

Schema = dict[str, Any]

_SCALAR = ["string", "number", "boolean", "null"]
_VARIABLE = r"\$"


def schema_text() -> str:
    definitions: dict[str, Schema] = {}
    site = _section(site_rule(), definitions)
    schema = {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "Seatrial site file",
        **site,
        "type": "object",
        "patternProperties": {r"^(x-|\.)": {"description": "Ignored: a place for anchors"}},
        "definitions": dict(sorted(definitions.items())),
    }
    return json.dumps(schema, indent=1) + "\n"


def _schema(rule: Rule, definitions: dict[str, Schema]) -> Schema:
    if isinstance(rule, ValueKind):
        return _kind(rule)
    if isinstance(rule, ListOf):
        item = _schema(rule.item, definitions)
        lone = item if isinstance(rule.item, SectionRule) else {"type": _SCALAR}
        return {"anyOf": [{"type": "array", "items": item}, lone]}
    if isinstance(rule, MapOf):
        return _map(rule, definitions)
    if rule.model is None:
        return _section(rule, definitions)
    name = rule.model.__name__.removesuffix("Settings")
    if "enabled" in rule.fields and "variants" not in rule.fields:
        name += "Variant"
    if name not in definitions:
        definitions[name] = _section(rule, definitions)
    return {"$ref": f"#/definitions/{name}"}


def _kind(kind: ValueKind) -> Schema:
    schema: Schema = {"description": kind.expected}
    if kind.choices:
        spelt = "|".join(name.replace("-", "[-_]") for name in kind.choices)
        return schema | {"anyOf": [{"enum": [*kind.choices, None]}, {"type": "string", "pattern": f"^({spelt})$|\\$"}]}
    if kind.bounds:
        least, most = kind.bounds
        schema |= {"type": ["number", "string", "null"], "pattern": f"[0-9]|{_VARIABLE}", "minimum": least}
        return schema if most is None else schema | {"maximum": most}
    return schema | {"type": _SCALAR}


def _map(rule: MapOf, definitions: dict[str, Schema]) -> Schema:
    types = ["object", "null", *(["array", "string"] if rule.keys.bare else [])]
    schema: Schema = {"type": types, "additionalProperties": _schema(rule.value, definitions)}
    if rule.keys is values.VARIABLE_NAMES:
        schema["propertyNames"] = {"pattern": "^[A-Za-z_][A-Za-z0-9_]*$"}
    if rule.keys is sbatch.OPTION_NAMES:
        schema["properties"] = {name: False if name in sbatch.OWNED else {} for name in sorted(sbatch.OPTIONS)}
        definitions["sbatch"] = schema
        return {"$ref": "#/definitions/sbatch"}
    return schema


def _section(rule: SectionRule, definitions: dict[str, Schema]) -> Schema:
    """Make a section's schema. No key is required, since a file may leave anything to the one that it extends."""
    properties = {}
    for name, inner in rule.fields.items():
        properties[name] = properties[name.replace("_", "-")] = _schema(inner, definitions)
    types = ["object", *(_SCALAR if rule.shorthand else ["null"])]
    return {"type": types, "properties": properties, "additionalProperties": False}
