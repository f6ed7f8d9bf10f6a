"""Cursor pagination. A cursor holds the last item's sort key, so inserts shift no page."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Generic, TypeVar

from django.core import signing
from django.db.models import Model, Q, QuerySet
from pydantic import BaseModel, Field

from hooks_registry.errors import Invalid
from hooks_registry.registry.schema import Schema

Item = TypeVar("Item")
Row = TypeVar("Row", bound=Model)


class Page(BaseModel, Generic[Item]):
    items: list[Item]
    next: str | None = Field(description="The `cursor` of the next page, or null on the last.")


class Paging(Schema):
    limit: int = Field(100, ge=1, le=1000)
    cursor: str = Field("", description="The `next` of the page before.")

    def rows(self, rows: QuerySet[Row], order: Sequence[str], show: Callable[[Row], Any]) -> Any:
        """`order` is as for `order_by`, and no two rows may tie on it."""
        signer = signing.Signer(salt=f"cursor:{rows.model._meta.label}:{','.join(order)}")
        if self.cursor:
            rows = rows.filter(_beyond(order, self._position(signer)))
        found = list(rows.order_by(*order)[: self.limit + 1])
        shown, following = found[: self.limit], None
        if len(found) > self.limit:
            following = signer.sign_object([str(getattr(shown[-1], f.lstrip("-"))) for f in order])
        return {"items": list(map(show, shown)), "next": following}

    def entries(self, entries: Mapping[str, Any]) -> Any:
        """For a list that is not in the database, in the order of its keys."""
        signer = signing.Signer(salt="cursor:entries")
        last = self._position(signer) if self.cursor else ""
        keys = sorted(key for key in entries if key > last)
        following = signer.sign_object(keys[self.limit - 1]) if len(keys) > self.limit else None
        return {"items": [entries[key] for key in keys[: self.limit]], "next": following}

    def _position(self, signer: signing.Signer) -> Any:
        try:
            return signer.unsign_object(self.cursor)
        except signing.BadSignature:
            raise Invalid.field("cursor", "Pass a `next` of this list, unchanged.") from None


def _beyond(order: Sequence[str], position: Sequence[str]) -> Q:
    beyond, tied = Q(), Q()
    for key, value in zip(order, position, strict=True):
        field = key.lstrip("-")
        beyond |= tied & Q(**{f"{field}__{'gt' if key == field else 'lt'}": value})
        tied &= Q(**{field: value})
    return beyond
