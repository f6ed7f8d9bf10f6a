"""Exporting and verifying the audit in the test's own process."""

import json

from sessions.audit.exporting import export_lines, public_key
from sessions.audit.verifying import Verification


def exported(**options):
    return [line.encode() for line in export_lines(**options)]


def faults(lines, *earlier_keys):
    return list(Verification([public_key(), *earlier_keys]).faults(lines))


def entries(kind=None, **options):
    """The entries of an export that verifies."""
    lines = exported(**options)
    assert faults(lines) == []
    return [each for each in map(json.loads, lines[1:-1]) if kind in (None, each["kind"])]
