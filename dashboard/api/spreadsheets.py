"""CSV that a spreadsheet opens as UTF-8, and in which text stays text."""

import csv
import io
import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

MAX_CELL = 32_000
"""Excel spills a cell of over 32,767 characters into the next row."""

_FORMULA = re.compile(r"[\t\r\n]|\s*[=+\-@\uff1d\uff0b\uff0d\uff20]")
_NUMBER_OR_DATE = re.compile(r"\s*\d[\d\s.,:/%eE+-]*")


def _cell(value: Any) -> Any:
    if isinstance(value, datetime):
        return f"{value.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}"
    if isinstance(value, dict | list):
        value = json.dumps(value, ensure_ascii=False)
    if not isinstance(value, str):
        return value
    text = value if len(value) <= MAX_CELL else f"{value[:MAX_CELL]}… (cut)"
    return f"'{text}" if _FORMULA.match(text) or _NUMBER_OR_DATE.fullmatch(text) else text


def _line(cells: Iterable[Any]) -> str:
    line = io.StringIO()
    csv.writer(line, quoting=csv.QUOTE_ALL).writerow(cells)
    return line.getvalue()


def csv_lines(columns: Sequence[str], rows: Iterable[Mapping[str, Any]]) -> Iterator[str]:
    # Without the byte order mark, Excel reads the file in a legacy encoding.
    yield "\ufeff" + _line(columns)
    for row in rows:
        yield _line(_cell(row[name]) for name in columns)
