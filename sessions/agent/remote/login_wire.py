"""What `hookboard login` and the server say to each other. It is modelled on RFC 8628."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field

TERMINAL_TOKEN_PREFIX = "hbt_"
"""By this, a client knows that its token can only record sessions."""


class LoginRequest(BaseModel):
    machine: str = Field(max_length=255, description="The client's name for itself.")


class LoginSecret(BaseModel):
    secret: str = Field(pattern=r"^[0-9a-f]{64}$", description="Only the client knows it.")


class LoginStarted(LoginSecret):
    code: str = Field(description="For the person to type in their browser.")
    site: str = Field(description="The address at which browsers reach this installation.")
    seconds: int = Field(description="Until the code expires.")


class LoginState(BaseModel):
    state: Literal["waiting", "approved", "denied", "expired"]
    token: str = Field("", pattern=r"^[A-Za-z0-9_-]*$", description="Given once, when approved.")
    person: str = ""
    expires_at: datetime | None = None
