"""A range of days, as filters take it."""

from datetime import UTC, date, datetime, time
from typing import Any

from pydantic import ConfigDict, Field, ValidationInfo, field_validator

from hooks_registry.schema import Schema


class Days(Schema):
    model_config = ConfigDict(str_strip_whitespace=True)

    since: date | None = Field(None, description="The first day, in UTC.")
    until: date | None = Field(None, description="The last day, in UTC.")

    @field_validator("until")
    @classmethod
    def _in_order(cls, until: date | None, info: ValidationInfo) -> date | None:
        since = info.data.get("since")
        if since and until and until < since:
            raise ValueError(f"The last day comes before the first, {since}.")
        return until

    def moments(self, field: str) -> dict[str, Any]:
        """Look-ups that keep a time within these days."""
        bounds = {"gte": (self.since, time.min), "lte": (self.until, time.max)}
        return {
            f"{field}__{side}": datetime.combine(day, at, UTC)
            for side, (day, at) in bounds.items()
            if day
        }
