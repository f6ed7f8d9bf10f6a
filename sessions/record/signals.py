"""The signals through which features hear of a run, so that the core need not call them.

Listeners run synchronously. All but `pre_decision` are sent inside the write's transaction, with
the run's row locked, so a listener's exception rolls the write back. `sessions.apps` lists the
modules that listen.
"""

from django.dispatch import Signal

pre_decision = Signal()
"""`run`, `record`, `prepared`. For slow work before the lock; keep its result in `prepared`."""

decision_stored = Signal()
"""`run`, `decision`, and the dictionary `prepared` that `pre_decision` sent."""

cost_added = Signal()
"""`attempt`, and the `usd` by which its run's cost has grown."""

approval_opened = Signal()
"""`approval`, which now waits for a person."""

approval_signed = Signal()
"""`approval`, which still waits, and the `person` who has signed it."""

approval_closed = Signal()
"""`approval`, which was answered or withdrawn, or has expired."""

run_ended = Signal()
"""`run_id`, `state`. Sent again when a follow-up ends."""
