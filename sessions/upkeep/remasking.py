"""Masks a new secret in earlier records. Several processes may do so, and may be killed."""

import threading
import time
from datetime import timedelta
from typing import Any

from django.db.models import Model, QuerySet

from hooks_registry.secrecy.masking import Masker
from sessions.audit.sealing import amending
from sessions.audit.sources import rows_that_show
from sessions.base.periodic import repeat
from sessions.configuration.secrets import current_masker
from sessions.models import LIVE_STATES, ChangedFile, Delivery, Event, MaskingJob, PushedFile
from sessions.review.digest import digesting
from sessions.upkeep.sqlite_leftovers import clear_leftovers
from sessions.upkeep.stored_rows import RUN_OF, changes_to, mask_row

BATCH = 200
FILE_BATCH = 5
_TABLES = {model._meta.label: model for model in RUN_OF}
_STAGES = ["", *_TABLES, MaskingJob.LEFTOVERS]


def start() -> None:
    repeat(mask_earlier_records, every=timedelta(seconds=1), until=threading.Event())


def mask_earlier_records() -> None:
    due = MaskingJob.objects.exclude(run__state__in=LIVE_STATES).order_by("id")
    for job in due.exclude(table=MaskingJob.LEFTOVERS):
        # After the job was read, so that it knows the secret that the job is for.
        masker = current_masker()
        while job.table != MaskingJob.LEFTOVERS and advance(job, masker):
            pass
    ready = list(due.filter(table=MaskingJob.LEFTOVERS).values_list("id", flat=True))
    if ready and clear_leftovers():
        MaskingJob.objects.filter(id__in=ready).delete()


def advance(job: MaskingJob, masker: Masker) -> bool:
    """Masks one batch. False if another process was quicker, or a newer job has replaced this."""
    unmoved = MaskingJob.objects.filter(id=job.pk, table=job.table, after=job.after)
    model = _TABLES.get(job.table)
    size = FILE_BATCH if model in (ChangedFile, PushedFile) else BATCH
    batch = list(_rows_left(model, job)[:size]) if model else []
    # Reading takes no lock, and few rows hold a secret.
    for row in batch:
        if changes_to(row, masker):
            _mask(row, masker)
    if len(batch) == size:
        job.after = str(batch[-1].pk)
        time.sleep(0.005)  # Lets the process's other threads in.
    else:
        # A table that this release does not know starts the job again.
        job.table, job.after = _STAGES[_STAGES.index(job.table if model else "") + 1], ""
    return bool(unmoved.update(table=job.table, after=job.after))


def _rows_left(model: type[Model], job: MaskingJob) -> QuerySet[Any]:
    rows = model._default_manager.order_by("pk")
    if job.run_id and model is Delivery:
        rows = rows.filter(data__run__id=str(job.run_id))
    elif job.run_id:
        to_run = RUN_OF[model]
        rows = rows.filter(**{to_run: job.run_id}) if to_run else rows.none()
    return rows.filter(pk__gt=job.after) if job.after else rows


def _mask(row: Model, masker: Masker) -> None:
    stored = type(row)._default_manager.filter(pk=row.pk)
    # Or a process that has read the event already would index it in clear afterwards.
    while isinstance(row, Event) and stored.filter(digested=False).exists():
        digesting.digest(digesting.BATCH)
    with amending(rows_that_show(row), "masking"):
        if held := stored.select_for_update().first():
            mask_row(held, masker)
    time.sleep(0.002)  # Lets other database writers take the lock.
