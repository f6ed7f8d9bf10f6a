"""Cron expressions in a time zone."""

from collections.abc import Iterator
from datetime import UTC, datetime
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

from cronsim import CronSim, CronSimError

_SHORT = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}
_FIELDS = "Give five fields: minute, hour, day of month, month, day of week, such as 0 9 * * 1-5."


def times(expression: str, zone: str, after: datetime) -> Iterator[datetime]:
    """The expression's next times, in UTC so that daylight saving cannot confuse their order."""
    for local in CronSim(expression, after.astimezone(ZoneInfo(zone))):
        # From inside the repeated hour, the library can name a time in its first pass.
        if (moment := local.astimezone(UTC)) > after:
            yield moment


def in_words(expression: str) -> str:
    return CronSim(expression, datetime.now(UTC)).explain()


def checked_expression(text: str) -> str:
    expression = " ".join(text.strip().strip("\"'`").split())
    expression = _SHORT.get(expression.lower(), expression)
    if len(expression.split()) != 5:
        raise ValueError(_FIELDS)
    try:
        next(times(expression, "UTC", datetime.now(UTC)))
    except CronSimError as error:
        raise ValueError(f"{error}. {_FIELDS}") from None
    except StopIteration:
        raise ValueError("No date matches this.") from None
    return expression


@cache
def zones() -> dict[str, str]:
    return {name.lower(): name for name in sorted(available_timezones() - {"localtime", "Factory"})}


def checked_zone(text: str) -> str:
    if zone := zones().get(text.strip().replace(" ", "_").lower() or "utc"):
        return zone
    raise ValueError("Name a time zone by region and city, such as Europe/Berlin, or UTC.")
