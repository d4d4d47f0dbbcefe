"""Shapes that every API route shares."""

from typing import Annotated, Any, Generic, Self, TypeVar
from uuid import UUID

from django.db.models import QuerySet
from ninja import Schema
from pydantic import Field

from adminui.audit.models import HasReason
from adminui.reasons import Refused

T = TypeVar("T")
Name = Annotated[str, Field(max_length=200, pattern=r"^[^\x00]*$")]


class ReasonOut(Schema):
    code: str
    message: str
    action: str

    @classmethod
    def of(cls, refusal: Refused) -> Self:
        return cls(code=refusal.reason.code, message=refusal.message, action=refusal.reason.action)


def reason_out(refusal: Refused | None) -> ReasonOut | None:
    return ReasonOut.of(refusal) if refusal else None


class RefusalOut(Schema):
    reason: ReasonOut


class Reasoned(Schema):
    reason: ReasonOut | None

    @staticmethod
    def resolve_reason(row: HasReason) -> ReasonOut | None:
        return reason_out(row.refusal)


class Resource(Reasoned):
    id: UUID
    state: str


class StepOut(Schema):
    name: str
    title: str
    state: str
    result: str


class PageOut(Schema, Generic[T]):
    items: list[T]
    next: Annotated[str | None, Field(description="Send this as `after` for the next page.")]


class Paging(Schema):
    after: UUID | None = None
    limit: Annotated[int, Field(ge=1, le=200)] = 50

    def page(self, rows: QuerySet[Any]) -> dict[str, Any]:
        """Newest first."""
        items = list((rows.filter(pk__lt=self.after) if self.after else rows).order_by("-pk")[: self.limit + 1])
        more = len(items) > self.limit
        return {"items": items[: self.limit], "next": str(items[self.limit - 1].pk) if more else None}
