"""Times a run's page in Chromium, at 100 events and 10,000: python -m tests.benchmarks.long_run"""

import os
import shutil
import statistics
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import django
from playwright.sync_api import sync_playwright

from sessions.scripted import ScriptedModel
from tests.benchmarks import report
from tests.support.own_environment import forget_the_developers_variables
from tests.support.stack import Stack, wait_for

SIZES = (100, 10_000)
FLOOD = 5_000
TRIALS = 5
EVENTS_A_SECOND = 50
EVENTS_A_TRIAL = 100

# Django refuses queries in the thread that runs Playwright.
writer = ThreadPoolExecutor(1)


class Reader:
    """Each page has a new browser context, so nothing is cached."""

    def __init__(self, browser, stack):
        self.browser, self.stack = browser, stack
        with browser.new_context() as context:
            context.new_page().goto(stack.sign_in_link())
            self.signed_in = context.storage_state()

    def open(self, run, query=""):
        """The page, and how many milliseconds it took to be usable."""
        page = self.browser.new_page(storage_state=self.signed_in)
        page.add_init_script(path=Path(__file__).with_suffix(".js"))
        time.sleep(1)  # The context's processes are still starting.
        page.goto(f"{self.stack.url}{run.url}{query}", wait_until="commit")
        return page, page.evaluate("probe.usable")

    def opening(self, run, query):
        page, milliseconds = self.open(run, query)
        page.close()
        return milliseconds


def scroll_while_streaming(page, run, events=EVENTS_A_TRIAL):
    """Turns the wheel up and down, from the transcript's end, for one stretch of the run."""
    session = page.context.new_cdp_session(page)
    session.send("Performance.enable", {"timeDomain": "threadTicks"})
    page.evaluate("scrollTo(0, document.body.scrollHeight); probe.seen = probe.record(); 0")
    if events:
        streaming = writer.submit(run.stream, events, EVENTS_A_SECOND)
    else:
        streaming = writer.submit(time.sleep, EVENTS_A_TRIAL / EVENTS_A_SECOND)
    while not streaming.done():
        for distance in (1000, -1500):
            wheel = {"x": 400, "y": 400, "gestureSourceType": "mouse", "speed": 2500}
            session.send("Input.synthesizeScrollGesture", wheel | {"yDistance": distance})
    streaming.result()
    catch_up(page, run)
    seen = page.evaluate("probe.recording = false; probe.seen")
    assert seen["pixels"] > 500, seen
    assert seen["events"] == events, seen
    seen["entries"] = page.locator("#entries [data-seq]").count()
    metrics = session.send("Performance.getMetrics")["metrics"]
    session.detach()
    return seen | {metric["name"]: metric["value"] for metric in metrics}


def catch_up(page, run):
    page.evaluate(f"probe.until(() => probe.after >= {writer.submit(lambda: run.events).result()})")


def report_opening(reader, runs):
    sizes = [f"{size:,} events" for size in SIZES]
    report.heading("Opening a run until it is usable", "Opened", *sizes)
    middles = [f"?at={size // 2}" for size in SIZES]
    for label, queries in (("At its end", ["", ""]), ("With a link to its middle", middles)):
        trials = [list(map(reader.opening, runs, queries)) for _ in range(1 + TRIALS)]
        short, long = zip(*trials[1:], strict=True)
        times = (report.median_and_range(each, "ms") for each in (short, long))
        report.row(label, *times)


def report_scrolling(label, trials):
    slow = [statistics.quantiles(seen["frames"], n=20)[-1] for seen in trials]
    long_tasks = [len(seen["longTasks"]) for seen in trials]
    report.row(
        label,
        max(seen["entries"] for seen in trials),
        f"{statistics.median(seen['TaskDuration'] / seen['seconds'] for seen in trials):.0%}",
        report.median_and_range([len(seen["frames"]) / seen["seconds"] for seen in trials], "fps"),
        report.median_and_range(slow, "ms"),
        report.median_and_range([max(seen["frames"]) for seen in trials], "ms"),
        report.median_and_range(long_tasks, "a trial"),
    )


def live_runs(stack):
    os.environ.update(stack.env, DJANGO_SETTINGS_MODULE="dashboard.settings")
    django.setup()
    # These need Django to be set up.
    from sessions.models import Event
    from tests.benchmarks.played_run import PlayedRun

    runs = [PlayedRun() for _ in SIZES]
    for run, size in zip(runs, SIZES, strict=True):
        run.grow(size - run.events)
    wait_for(lambda: not Event.objects.filter(digested=False).exists(), "the index", 600)
    return runs


def measure(stack, browser):
    runs, reader = writer.submit(live_runs, stack).result(), Reader(browser, stack)
    report_opening(reader, runs)

    columns = ["Entries", "Main thread busy", "Frames", "95th percentile", "Longest frame"]
    columns += ["Tasks over 50 ms"]
    report.heading(f"Scrolling at {EVENTS_A_SECOND} events a second", "Page", *columns)
    pages = [reader.open(run)[0] for run in runs]
    trials = [list(map(scroll_while_streaming, pages, runs)) for _ in range(TRIALS)]
    for size, seen in zip(SIZES, zip(*trials, strict=True), strict=True):
        report_scrolling(f"Opened at {size:,} events", seen)
    pages[0].close()
    pages[1].evaluate("scrollTo(0, document.body.scrollHeight)")
    writer.submit(runs[1].grow, FLOOD).result()
    catch_up(pages[1], runs[1])
    scroll = partial(scroll_while_streaming, pages[1], runs[1])
    flooded, quiet = zip(*((scroll(), scroll(events=0)) for _ in range(TRIALS)), strict=True)
    report_scrolling(f"The same page, {FLOOD:,} events later", flooded)
    report_scrolling("That page, with no event arriving", quiet)


def main():
    forget_the_developers_variables()
    with ExitStack() as cleanup:
        folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory()))
        stack = Stack(folder, cleanup.enter_context(ScriptedModel()), "--no-worker")
        cleanup.callback(stack.close)
        browser = cleanup.enter_context(sync_playwright()).chromium.launch(
            executable_path=shutil.which("chromium"),
            args=["--disable-gpu", "--disable-quic", "--disable-background-networking"],
        )
        measure(stack.start(), browser)


if __name__ == "__main__":
    main()
