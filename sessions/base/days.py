"""Days in a time zone, as filters take them, and the quarter hours that tallies are kept by."""

from bisect import bisect_right
from collections.abc import Callable, Sequence
from datetime import UTC, date, datetime, time, timedelta
from typing import Annotated, Any
from zoneinfo import ZoneInfo

from django.utils import timezone
from pydantic import AfterValidator, ConfigDict, Field, ValidationInfo, field_validator

from hooks_registry.registry.schema import Schema
from sessions.models.cron import checked_zone

Zone = Annotated[str, AfterValidator(checked_zone)]

_DAY = timedelta(days=1)


def quarter_of(moment: datetime) -> int:
    """The number of quarter hours since 1970. In every time zone, a day is a whole number
    of them.
    """
    return int(moment.timestamp() // 900)


class InTimeZone(Schema):
    time_zone: Zone = Field(
        default_factory=timezone.get_current_timezone_name,
        description="Whose days are meant, such as Europe/Berlin. By default a browser's, or UTC.",
    )

    def today(self) -> date:
        return timezone.localdate(timezone=ZoneInfo(self.time_zone))

    def start_of(self, day: date, *, later: timedelta = timedelta()) -> datetime:
        # The calendar's first and last days have no time in UTC in some zones.
        day = min(max(day, date.min + _DAY), date.max - 2 * _DAY) + later
        return datetime.combine(day, time.min, ZoneInfo(self.time_zone)).astimezone(UTC)

    def end_of(self, day: date) -> datetime:
        return self.start_of(day, later=_DAY) - timedelta.resolution

    def quarters(self, first: date, last: date) -> tuple[int, int]:
        """The first and last of these days' quarter hours."""
        return quarter_of(self.start_of(first)), quarter_of(self.end_of(last))

    def placing(self, starts: Sequence[date]) -> Callable[[int], int]:
        """A function from a quarter hour to the index of the latest day that had begun by then."""
        quarters = [quarter_of(self.start_of(day)) for day in starts]
        return lambda quarter: bisect_right(quarters, quarter) - 1


class Days(InTimeZone):
    model_config = ConfigDict(str_strip_whitespace=True)

    since: date | None = Field(None, description="The first day.")
    until: date | None = Field(None, description="The last day.")

    @field_validator("until")
    @classmethod
    def _in_order(cls, until: date | None, info: ValidationInfo) -> date | None:
        since = info.data.get("since")
        if since and until and until < since:
            raise ValueError(f"The last day comes before the first, {since}.")
        return until

    def moments(self, field: str) -> dict[str, Any]:
        """Queryset filter arguments that keep a datetime field within these days."""
        bounds = {"gte": (self.since, self.start_of), "lte": (self.until, self.end_of)}
        return {f"{field}__{side}": edge(day) for side, (day, edge) in bounds.items() if day}
