"""People and tokens. No route makes a token: a reply never holds a secret."""

from datetime import datetime
from typing import Annotated, Any
from uuid import UUID

from django.contrib.auth.password_validation import validate_password
from django.core.exceptions import ValidationError
from django.http import HttpRequest
from django.shortcuts import get_object_or_404
from ninja import Query, Router, Schema, Status
from pydantic import Field, SecretStr

from adminui.accounts import people, tokens
from adminui.accounts.access import ADMINISTER, VIEW, user_of
from adminui.accounts.models import ApiToken, User
from adminui.accounts.roles import Role
from adminui.reasons import Refused
from adminui.reasons import people as reasons
from adminui.web.schemas import Name, PageOut, Paging

router = Router(tags=["people"])

Password = Annotated[SecretStr, Field(max_length=16384)]


class PersonIn(Schema):
    username: Name
    role: Role
    password: Password


class PersonChange(Schema):
    role: Role | None = None
    password: Password | None = None


class PersonOut(Schema):
    id: int
    username: str
    role: Annotated[str, Field(description="Empty for someone whose groups give none.")]
    single_sign_on: bool
    last_login: datetime | None

    @staticmethod
    def resolve_single_sign_on(user: User) -> bool:
        return bool(user.sso_identity)


class PeoplePaging(Paging):
    after: Annotated[int | None, Field(ge=1, lt=2**63)] = None  # type: ignore[assignment]


class TokenOut(Schema):
    id: UUID
    name: str
    username: str = Field(alias="user.username")
    state: str
    created_at: datetime
    expires_at: datetime


def _strong(password: SecretStr) -> SecretStr:
    """Trimmed, as the forms trim it."""
    text = password.get_secret_value().strip()
    try:
        validate_password(text)
    except ValidationError as error:
        raise Refused(reasons.WEAK_PASSWORD, " ".join(error.messages)) from None
    return SecretStr(text)


@router.get("/me", response=PersonOut, auth=VIEW)
def get_me(request: HttpRequest) -> User:
    """Whose token this is."""
    return user_of(request)


@router.get("/people", response=PageOut[PersonOut], auth=VIEW)
def list_people(request: HttpRequest, paging: Query[PeoplePaging]) -> dict[str, Any]:
    return paging.page(User.objects.all())


@router.post("/people", response={201: PersonOut}, auth=ADMINISTER)
def add_person(request: HttpRequest, body: PersonIn) -> Status[User]:
    return Status(201, people.add(username=body.username, role=body.role, password=_strong(body.password)))


@router.get("/people/{int:person_id}", response=PersonOut, auth=VIEW)
def get_person(request: HttpRequest, person_id: int) -> User:
    return get_object_or_404(User, pk=person_id)


@router.patch("/people/{int:person_id}", response=PersonOut, auth=ADMINISTER)
def change_person(request: HttpRequest, person_id: int, body: PersonChange) -> User:
    """A new password signs the person out everywhere."""
    user = get_object_or_404(User, pk=person_id)
    people.update(user, role=body.role, password=None if body.password is None else _strong(body.password))
    return user


@router.delete("/people/{int:person_id}", response={204: None}, auth=ADMINISTER)
def remove_person(request: HttpRequest, person_id: int) -> Status[None]:
    people.remove(get_object_or_404(User, pk=person_id))
    return Status(204, None)


@router.get("/tokens", response=PageOut[TokenOut], auth=VIEW)
def list_tokens(request: HttpRequest, paging: Query[Paging], username: Name = "") -> dict[str, Any]:
    """Your own tokens, or the named person's."""
    holder = people.named(username) if username else user_of(request)
    return paging.page(holder.tokens.all())


@router.post("/tokens/{uuid:token_id}/revoke", response=TokenOut, auth=VIEW)
def revoke_token(request: HttpRequest, token_id: UUID) -> ApiToken:
    """Anyone may revoke their own; an admin, anyone's."""
    token = get_object_or_404(ApiToken, pk=token_id)
    tokens.revoke(token, by=user_of(request))
    token.refresh_from_db()
    return token
