"""What a run did to its workspace. All of it is masked, and none of it needs the disk."""

from django.db import models
from django.utils import timezone

from sessions.models.runs import Run

_RASTER = {"jpg": "jpeg", **{kind: kind for kind in ("png", "jpeg", "gif", "webp", "avif", "bmp")}}


class Changes(models.Model):
    """A run's changes to its workspace, from its start to the end of its latest attempt."""

    run = models.OneToOneField(Run, models.CASCADE, related_name="changes")
    recorded_at = models.DateTimeField(default=timezone.now)
    digest = models.CharField(max_length=64, default="")
    """SHA-256 of the patch."""
    masked = models.BooleanField(default=False)
    """True if masking a secret altered the patch."""
    complete = models.BooleanField(default=True)
    """True if the patch has every change that git would have counted."""
    problem = models.TextField(default="")
    """Why the latest comparison failed, if it did."""
    file_count = models.PositiveIntegerField(default=0)
    """The number of files in the patch."""
    additions = models.PositiveIntegerField(default=0)
    deletions = models.PositiveIntegerField(default=0)
    left_out = models.JSONField(default=list)
    """The `path` and `reason` of the first files left out; `left_out_count` counts them all."""
    left_out_count = models.PositiveIntegerField(default=0)


class ChangedFile(models.Model):
    """One file of a run's `Changes`, with its part of the patch."""

    class Status(models.TextChoices):
        ADDED = "added"
        CHANGED = "changed"
        DELETED = "deleted"

    changes = models.ForeignKey(Changes, models.CASCADE, related_name="files", db_index=False)
    number = models.PositiveIntegerField()
    path = models.TextField()
    """The file's path in the workspace. It is only a key: never open it on a disk."""
    status = models.CharField(max_length=8, choices=Status)
    ignored = models.BooleanField(default=False)
    """True if git ignores the file, which is then not in the patch."""
    old_mode = models.CharField(max_length=6, default="")
    mode = models.CharField(max_length=6, default="")
    binary = models.BooleanField(default=False)
    additions = models.PositiveIntegerField(default=0)
    deletions = models.PositiveIntegerField(default=0)
    size = models.PositiveIntegerField(default=0)
    content_masked = models.BooleanField(default=False)
    patch_masked = models.BooleanField(default=False)
    # Last, so that SQLite reads the columns above without paging through these.
    patch = models.BinaryField(default=b"")
    content = models.BinaryField(default=b"")
    """The file's content or, for a symlink, its target."""

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["changes", "number"], name="one_file_number")
        ]

    @property
    def masked(self) -> bool:
        return self.content_masked or self.patch_masked

    @property
    def is_link(self) -> bool:
        return (self.mode or self.old_mode) == "120000"

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]

    @property
    def folder(self) -> str:
        return self.path.removesuffix(self.name)

    @property
    def image_type(self) -> str | None:
        """The media type, set only for raster images, which can hold no script."""
        kind = _RASTER.get(self.name.rpartition(".")[2].lower())
        return f"image/{kind}" if kind and self.binary else None
