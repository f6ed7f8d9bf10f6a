"""Sessions that run on a person's machine, and are only recorded here."""

from django.db import models

from sessions.models.runs import Attempt, Run


class ClientSession(models.Model):
    """One client's right to write for one attempt, and how far it has got."""

    id = models.UUIDField(primary_key=True)
    attempt = models.OneToOneField(Attempt, models.CASCADE, related_name="client")
    received = models.PositiveIntegerField(default=0)
    """The number of the last entry that is stored."""
    refused = models.JSONField(default=dict)
    """What the last batch was told of its refused decisions, so that a retry is told the same."""
    closed = models.BooleanField(default=False)
    """True once its client has said goodbye, or another has resumed the run. Silence leaves it."""


class ClientConversation(models.Model):
    """The CLI's id of a conversation, by which a run is found to resume. `/clear` adds one."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="client_conversations")
    cli_id = models.CharField(max_length=255, db_index=True)


class UnmaskedOutcome(models.Model):
    """A call as its client sent it, encrypted, where the server has masked a secret in it.

    A resuming client gets this back. The masked call would tell it that it had named a secret.
    """

    run = models.ForeignKey(Run, models.CASCADE, related_name="unmasked_outcomes")
    seq = models.PositiveIntegerField()
    """The `seq` of its decision."""
    sealed = models.TextField()
