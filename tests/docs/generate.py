"""Rewrites the generated blocks of docs/reference from the code. `make docs` runs it.

A block lies between `<!-- generated: NAME ARGUMENTS -->` and `<!-- end -->`, where NAME is
one of the functions in `BLOCKS`.
"""

import argparse
import json
import re
from fnmatch import fnmatchcase

from dashboard.cli.main import build_parser
from hooks_registry.registry.catalogue import kinds
from sessions.specs.definition import SpecDefinition
from tests.docs.manual import ROOT

REFERENCE = sorted(ROOT.glob("docs/reference/*.md"))
BLOCK = re.compile(r"(<!-- generated: (.+?) -->\n).*?(<!-- end -->)", re.S)
TYPES = {"string": "text", "array": "list", "object": "mapping"}
BOUNDS = {"minimum": "from", "exclusiveMinimum": "above", "maximum": "up to"}
SIZES = {"maxLength": "characters", "maxItems": "entries", "maxProperties": "entries"}
# Descriptions are plain text. Markdown would take parts of these words for emphasis or maths.
LITERAL = re.compile(r"(?<!\S)(?:--\w|[^\s,]*[_*${@])(?:\S*[^\s.,;:)])?")


def table(headings, rows):
    lines = [headings, ["---"] * len(headings), *rows]
    return "".join(f"| {' | '.join(c.replace('|', '&#124;') for c in line)} |\n" for line in lines)


def sentence(text):
    text = LITERAL.sub(r"`\g<0>`", text)
    return text and f"{text[0].upper()}{text[1:].removesuffix('.')}."


def fields(schema, definitions, prefix=""):
    """Each key's full name and JSON schema. The keys of a nested model follow its own name."""
    for name, field in schema["properties"].items():
        holders = {
            ".": field.get("anyOf", [field])[0],
            "[].": field.get("items"),
            ".NAME.": field.get("additionalProperties"),
        }
        nested = {
            joint: definitions[holder["$ref"].rpartition("/")[2]]
            for joint, holder in holders.items()
            if isinstance(holder, dict) and "$ref" in holder
        }
        models = {joint: model for joint, model in nested.items() if "properties" in model}
        if not models or "[]." in models or "anyOf" in field:
            yield prefix + name, field
        for joint, model in models.items():
            yield from fields(model, definitions, prefix + name + joint)


def keys_of(owner):
    schema = (SpecDefinition if owner == "spec" else kinds()[owner].config).model_json_schema()
    return dict(fields(schema, schema.get("$defs", {})))


def values(field):
    if "$ref" in field:
        return "mapping"
    if "anyOf" in field:
        return " or ".join(values(one) for one in field["anyOf"] if one.get("type") != "null")
    if "enum" in field:
        return ", ".join(f"`{value}`" for value in field["enum"])
    if "enum" in field.get("items", {}):
        return f"list of {values(field['items'])}"
    bounds = [f"{words} {field[key]:,}" for key, words in BOUNDS.items() if key in field]
    sizes = [f"up to {field[key]:,} {unit}" for key, unit in SIZES.items() if key in field]
    return ", ".join([TYPES.get(field["type"], field["type"]), *bounds, *sizes])


def default(field):
    if "default" not in field:
        return "required"
    value = field["default"]
    if value in (None, "", [], {}):
        return "none"
    return f"`{value if isinstance(value, str) else json.dumps(value)}`"


def meaning(key, field):
    """The form's label, unless it only repeats the key, and then the form's help."""
    label = field["title"]
    repeats = re.sub(r"[\W_]", "", label.lower()) in key.replace("_", "")
    text = sentence(field.get("description", ""))
    return text if text and repeats else f"*{label}.* {text}".strip()


def keys(owner, *patterns):
    """The keys of `spec` or of a hook kind that match a glob, less those that match `!glob`."""
    known = keys_of(owner)
    chosen = [key for glob in patterns for key in known if fnmatchcase(key, glob)]
    rows = [
        [f"`{key}`", values(known[key]), default(known[key]), meaning(key, known[key])]
        for key in chosen
        if not any(fnmatchcase(f"!{key}", glob) for glob in patterns if glob.startswith("!"))
    ]
    return table(["Key", "Values", "Default", "Meaning"], rows)


def hook_kinds():
    def link(name):
        for page in REFERENCE:
            if f"<!-- generated: keys {name} *" in page.read_text():
                return f"[`{name}`]({page.name}#{name})"
        raise LookupError(f"Give {name} a section with <!-- generated: keys {name} * -->.")

    rows = [[link(name), sentence(kind.description)] for name, kind in sorted(kinds().items())]
    return table(["Kind", "What it does"], rows)


def command(parser):
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            return "\n".join(map(command, action.choices.values()))
    usage, rows = [parser.prog], []
    for action in parser._actions:
        if action.dest != "help" and action.help != argparse.SUPPRESS:
            value = [] if action.nargs == 0 else [action.metavar or action.dest.upper()]
            written = " ".join([*action.option_strings, *value])
            usage.append(written if action.required else f"[{written}]")
            rows.append([f"`{written}`", sentence(action.help)])
    parts = [
        f"## `{parser.prog}`\n",
        f"    {' '.join(usage)}\n",
        " ".join(filter(None, [parser.description, parser.epilog])) + "\n",
    ]
    return "\n".join([*parts, table(["Argument", "Meaning"], rows)] if rows else parts)


def commands():
    return command(build_parser())


BLOCKS = {"keys": keys, "kinds": hook_kinds, "commands": commands}


def regenerated(text):
    def block(match):
        name, *arguments = match[2].split()
        return f"{match[1]}\n{BLOCKS[name](*arguments)}\n{match[3]}"

    return BLOCK.sub(block, text)


if __name__ == "__main__":
    for page in REFERENCE:
        page.write_text(regenerated(page.read_text()))
