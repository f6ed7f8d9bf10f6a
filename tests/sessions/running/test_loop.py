import asyncio
from concurrent.futures import ThreadPoolExecutor

import pytest

from sessions.models import Run
from sessions.running.loop import PausingLoop


def run(main):
    """On a thread of its own, as in a worker, since it closes that thread's connections."""
    loop = PausingLoop()
    with ThreadPoolExecutor(1) as thread:
        thread.submit(loop.run, main(loop.in_a_pause)).result()


@pytest.mark.django_db(transaction=True)
def test_django_answers_in_a_pause():
    counts = []

    async def main(pause):
        counts.append(await pause(Run.objects.count))

    run(main)

    assert counts == [0]


def test_work_is_done_in_order_and_a_fault_reaches_only_its_caller():
    done, results = [], []

    async def main(pause):
        work = pause(done.append, 1), pause(int, "x"), pause(done.append, 2), pause(int, "7")
        results.extend(await asyncio.gather(*work, return_exceptions=True))

    run(main)

    assert done == [1, 2]
    assert isinstance(results[1], ValueError)
    assert results[3] == 7


def test_work_whose_caller_was_cancelled_is_dropped_unless_it_is_shielded():
    done = []

    async def shielded(pause):
        await asyncio.shield(pause(done.append, "shielded"))

    async def main(pause):
        tasks = list(map(asyncio.create_task, [pause(done.append, "plain"), shielded(pause)]))
        await asyncio.sleep(0)
        for task in tasks:
            task.cancel()
        await asyncio.wait(tasks)

    run(main)

    assert done == ["shielded"]


def test_a_task_that_is_left_over_can_still_write_and_cannot_hold_the_end():
    done = []

    async def tidy(pause):
        try:
            await asyncio.Event().wait()
        except asyncio.CancelledError:
            await pause(done.append, "withdrawn")
            await asyncio.Event().wait()

    async def main(pause):
        done.append(asyncio.create_task(tidy(pause)))
        await asyncio.sleep(0)
        raise LookupError

    with pytest.raises(LookupError):
        run(main)

    task, written = done
    assert written == "withdrawn"
    assert not task.done()
