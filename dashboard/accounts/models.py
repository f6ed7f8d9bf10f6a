from django.conf import settings
from django.contrib.auth.base_user import AbstractBaseUser, BaseUserManager
from django.contrib.auth.validators import UnicodeUsernameValidator
from django.db import models
from django.utils import timezone
from django.utils.crypto import salted_hmac


class Role(models.TextChoices):
    VIEWER = "viewer"
    OPERATOR = "operator"
    ADMIN = "admin"


class Scope(models.TextChoices):
    """What a token may reach, within its person's role."""

    FULL = "full"
    TERMINAL = "terminal"


class User(AbstractBaseUser):
    """A person who can sign in. Their role says what they may do."""

    username = models.CharField(
        max_length=150, unique=True, validators=[UnicodeUsernameValidator()]
    )
    role = models.CharField(max_length=16, choices=Role.choices, default=Role.VIEWER)
    full_name = models.CharField(max_length=200, default="")
    email = models.CharField(max_length=254, default="")
    """With `full_name`, the author of the commits that the person pushes."""
    is_active = models.BooleanField(default=True)
    """False once removed. The row stays, so that what they authored keeps their name."""
    invited = models.BooleanField(default=False)
    """True until the person has accepted their invitation."""
    generation = models.PositiveIntegerField(default=0)
    """Part of the session hash, so incrementing it signs the person out everywhere."""
    oidc_issuer = models.CharField(max_length=500, default="")
    oidc_subject = models.CharField(max_length=255, default="")
    """With `oidc_issuer`, who the person is at the sign-in provider. Empty for a local account."""
    lost_role = models.BooleanField(default=False)
    """True while the person is inactive only because the provider gives them no role."""
    trusted_until = models.DateTimeField(null=True, blank=True)
    """The provider does not report who has left, so each sign-in there holds only for a time."""
    created_at = models.DateTimeField(auto_now_add=True)

    objects = BaseUserManager["User"]()

    USERNAME_FIELD = "username"

    class Meta:
        constraints = [
            models.CheckConstraint(
                condition=models.Q(role__in=Role.values), name="user_role_known"
            ),
            models.UniqueConstraint(
                fields=["oidc_issuer", "oidc_subject"],
                condition=~models.Q(oidc_subject=""),
                name="one_account_per_identity",
            ),
        ]

    @property
    def uses_provider(self) -> bool:
        """Whether the present sign-in provider vouches for the person, and sets their role."""
        return settings.OIDC is not None and self.oidc_issuer == settings.OIDC.issuer

    @property
    def is_dormant(self) -> bool:
        """Whether their tokens and schedules are paused until they sign in again."""
        return self.trusted_until is not None and self.trusted_until <= timezone.now()

    @property
    def may_have_password(self) -> bool:
        return settings.PASSWORDS and not self.uses_provider

    @property
    def state(self) -> str:
        if not self.is_active:
            return "removed"
        if not self.invited:
            return "active"
        links = self.sign_in_links.filter(sets_password=True, expires_at__gt=timezone.now())
        return "invited" if links.exists() else "expired"

    def get_session_auth_hash(self) -> str:
        state = f"{self.generation}:{self.password}"
        if not settings.PASSWORDS and self.has_usable_password():
            # Switching passwords off ends the sessions that they may have opened.
            state += ":off"
        return salted_hmac("hookboard.session", state, algorithm="sha256").hexdigest()


class SignInLink(models.Model):
    """A link that signs its holder in once. Only its digest is kept."""

    user = models.ForeignKey(User, on_delete=models.CASCADE, related_name="sign_in_links")
    digest = models.CharField(max_length=64, unique=True)
    expires_at = models.DateTimeField()
    used_at = models.DateTimeField(null=True, blank=True)
    sets_password = models.BooleanField(default=False)
    """An invitation or a reset: it signs in only by choosing a password."""
    issuer = models.ForeignKey(User, models.CASCADE, null=True, related_name="issued_links")


class ApiToken(models.Model):
    """A bearer token. Only its digest is kept, and its last characters to tell it by."""

    user = models.ForeignKey(User, on_delete=models.CASCADE, related_name="api_tokens")
    name = models.CharField(max_length=100, blank=True)
    digest = models.CharField(max_length=64, unique=True)
    last_characters = models.CharField(max_length=4)
    scope = models.CharField(max_length=16, choices=Scope.choices, default=Scope.FULL)
    created_at = models.DateTimeField(auto_now_add=True)
    expires_at = models.DateTimeField(null=True, blank=True)
    last_used_at = models.DateTimeField(null=True, blank=True)

    def __str__(self) -> str:
        return f"{self.name} (…{self.last_characters})".lstrip()

    @property
    def expired(self) -> bool:
        return self.expires_at is not None and self.expires_at <= timezone.now()


class MachineLogin(models.Model):
    """A `hookboard login` that has yet to collect its token. Only its secret's digest is kept."""

    digest = models.CharField(max_length=64, unique=True)
    code = models.CharField(max_length=9, unique=True)
    machine = models.CharField(max_length=64)
    address = models.CharField(max_length=64, db_index=True)
    created_at = models.DateTimeField(auto_now_add=True)
    expires_at = models.DateTimeField(db_index=True)
    answered_by = models.ForeignKey(User, models.CASCADE, null=True, related_name="machine_logins")
    approved = models.BooleanField(default=False)
