"""Groups of people."""

from django.conf import settings
from django.db import models


class Group(models.Model):
    """A named set of people. Specs and hooks name it, and a name with no group matches nobody."""

    name = models.CharField(max_length=64, unique=True)
    members = models.ManyToManyField(settings.AUTH_USER_MODEL, related_name="groups")


def group_names(person_id: int) -> frozenset[str]:
    return frozenset(Group.objects.filter(members=person_id).values_list("name", flat=True))
