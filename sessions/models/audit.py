"""The audit's chain, and the sign-ins that it covers."""

from django.conf import settings
from django.db import models
from django.utils import timezone


class Audited(models.Model):
    """A row that the audit seals. Change or delete one only inside `sealing.amending`."""

    audited = models.BooleanField(null=True)
    """Null until it is sealed. A flag, since on PostgreSQL rows commit out of id order."""

    class Meta:
        abstract = True


def unaudited_index(time_field: str, name: str) -> models.Index:
    return models.Index(fields=[time_field, "id"], condition=models.Q(audited=None), name=name)


class AuditEntry(models.Model):
    """One link of the chain. It holds names and a digest of a row, never the row's text."""

    seq = models.BigIntegerField(primary_key=True)
    at = models.DateTimeField(db_index=True)
    row = models.CharField(max_length=80, db_index=True)
    """The row that it seals, such as `decision/7`. Empty if it seals none."""
    body = models.JSONField()
    seal = models.CharField(max_length=128)
    """The signature of the four fields above."""
    salt = models.CharField(max_length=32)
    """Erased with the row's text, so that the digest cannot confirm a guess at a secret."""
    superseded_by = models.BigIntegerField(null=True)
    """The entry that tells why the row is no longer as it was sealed."""


class AuditHead(models.Model):
    """The chain's signed end, in one row. Whoever appends to the chain locks it."""

    seq = models.BigIntegerField(default=0)
    hash = models.CharField(max_length=64, default="")
    public_key = models.CharField(max_length=64, default="")
    signature = models.CharField(max_length=128, default="")


class SignIn(Audited):
    """A sign-in to an account, or a failed attempt at one."""

    person = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="+")
    ts = models.DateTimeField(default=timezone.now)
    method = models.CharField(max_length=16)
    succeeded = models.BooleanField()
    address = models.TextField()

    class Meta:
        indexes = [unaudited_index("ts", "unaudited_sign_ins")]
