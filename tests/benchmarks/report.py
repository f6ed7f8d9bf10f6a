"""How every benchmark prints: a Markdown table, each figure beside its baseline."""

import statistics


def median_and_range(values, unit, digits=0):
    """Such as "21.4 ms (20.9 to 23.0)"."""
    low, middle, high = min(values), statistics.median(values), max(values)
    return f"{middle:,.{digits}f} {unit} ({low:,.{digits}f} to {high:,.{digits}f})"


def ratio(values, baseline):
    return statistics.median(values) / statistics.median(baseline)


def heading(title, *columns):
    print(f"\n## {title}\n")
    row(*columns)
    row(*["---"] * len(columns))


def row(*cells):
    print(f"| {' | '.join(map(str, cells))} |", flush=True)
