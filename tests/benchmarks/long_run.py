"""Times a run's page in Chromium, at 100 events and 10,000: python -m tests.benchmarks.long_run"""

import random
import shutil
import statistics
import tempfile
from contextlib import ExitStack
from itertools import count
from pathlib import Path

from playwright.sync_api import sync_playwright

from sessions.scripted import ScriptedModel
from tests.benchmarks import report
from tests.benchmarks.invented_calls import invent
from tests.support.own_environment import forget_the_developers_variables
from tests.support.stack import Stack, wait_for

SIZES = (100, 10_000)
FLOOD = 5_000
TRIALS = 5
CALLS_A_STEP = 5
EVENTS_A_STEP = 1 + 3 * CALLS_A_STEP
STEPS_A_TRIAL = 20
STOP = {"calls": [{"tool": "Glob", "input": {"pattern": "*"}}]}
"""The run waits here until the benchmark approves."""
ASK = {"kind": "rule", "config": {"tools": ["Glob"], "action": "ask", "reason": "Go on?"}}
SPEC = {
    "files": {"writable": ["notes"]},
    "subagents": {"writer": {"description": "Writes notes", "tools": ["Write"]}},
    "limits": {"turns": 10_000, "budget_usd": 1000},
}


class Script:
    def __init__(self):
        self.random, self.numbers = random.Random(6), count()

    def step(self, pace=0):
        """Some Markdown, then writes. One in twenty is denied, and so shows as an open card."""
        calls, said = [], ""
        for made in invent(self.random, "billing", CALLS_A_STEP):
            folder = "src" if self.random.random() < 0.05 else "notes"
            path = f"{{workspace}}/{folder}/{next(self.numbers)}.md"
            calls.append({"tool": "Write", "input": {"file_path": path, "content": made.result}})
            said = f"{said}\n\n{made.saying}"[-200:]
        return {"say": said.strip(), "calls": calls, "pace": pace}

    def events(self, wanted):
        """Steps that make at least so many. A subagent takes a fifth of each thousand."""
        steps = []
        for made in range(0, wanted, 60 * EVENTS_A_STEP):
            block = [self.step() for _ in range(min(60, -((made - wanted) // EVENTS_A_STEP)))]
            task = {"subagent_type": "writer", "description": "Write notes"}
            agent = {"tool": "Agent", "input": task | {"prompt": f"Part {next(self.numbers)}."}}
            if len(block) == 60:
                block[:12] = [{"calls": [agent | {"steps": [*block[:12], {"say": "Written."}]}]}]
            steps += block
        return [*steps, STOP]

    def trials(self):
        """Each streams for some seconds, text deltas included."""
        paced = ([self.step(pace=0.01) for _ in range(STEPS_A_TRIAL)] for _ in range(TRIALS))
        return [step for steps in paced for step in (*steps, STOP)]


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
        page.goto(f"{self.stack.url}/runs/{run.id}{query}", wait_until="commit")
        page.evaluate("probe.until(() => probe.connected)")
        page.locator("#entries > .call.allowed > details:not([open]) > summary").last.click()
        shown = "document.querySelector('summary:focus + .call-body > *')"
        return page, page.evaluate(f"probe.until(() => {shown})")

    def opening(self, run, query):
        page, milliseconds = self.open(run, query)
        page.close()
        return milliseconds


def go_on(run, meanwhile=lambda: None):
    """To the run's next stop."""
    answered = run.answer("approve")["id"]

    def stopped():
        meanwhile()
        return any(each["id"] != answered for each in run.stack.items("/approvals", run=run.id))

    wait_for(stopped, "the next question", 900)


def scroll_while_streaming(page, run):
    """Turns the wheel up and down, from the transcript's end, for one stretch of the run."""
    session = page.context.new_cdp_session(page)

    def up_and_down():
        for distance in (1000, -1500):
            wheel = {"x": 400, "y": 400, "gestureSourceType": "mouse", "speed": 2500}
            session.send("Input.synthesizeScrollGesture", wheel | {"yDistance": distance})

    page.evaluate("scrollTo(0, document.body.scrollHeight); probe.seen = probe.record(); 0")
    go_on(run, up_and_down)
    seen = page.evaluate("probe.recording = false; probe.seen")
    assert seen["pixels"] > 1000, seen
    assert seen["events"] > STEPS_A_TRIAL * EVENTS_A_STEP * 0.9, seen
    return seen


def report_opening(reader, runs):
    sizes = [f"{len(run.events()):,} events" for run in runs]
    report.heading("Opening a run until it is usable", "Opened", *sizes, "Target")
    middles = [f"?at={size // 2}" for size in SIZES]
    for label, queries in (("At its end", ["", ""]), ("With a link to its middle", middles)):
        trials = [list(map(reader.opening, runs, queries)) for _ in range(1 + TRIALS)]
        short, long = zip(*trials[1:], strict=True)
        times = (report.median_and_range(each, "ms") for each in (short, long))
        report.row(label, *times, report.against("1 s", met=statistics.median(long) < 1000))


def report_scrolling(label, trials):
    slow = [statistics.quantiles(seen["frames"], n=20)[-1] for seen in trials]
    long_tasks = [len(seen["longTasks"]) for seen in trials]
    report.row(
        label,
        f"{statistics.median(seen['events'] / seen['seconds'] for seen in trials):.0f}",
        report.median_and_range([len(seen["frames"]) / seen["seconds"] for seen in trials], "fps"),
        report.median_and_range(slow, "ms"),
        report.median_and_range([max(seen["frames"]) for seen in trials], "ms"),
        report.median_and_range(long_tasks, "a trial"),
        report.against(
            "95% of frames within 20 ms, no long task",
            met=statistics.median(slow) <= 20 and not statistics.median(long_tasks),
        ),
    )


def measure(stack, browser):
    script, reader = Script(), Reader(browser, stack)
    short_steps, long_steps = (script.events(size) + script.trials() for size in SIZES)
    long_steps += script.events(FLOOD) + script.trials()
    runs = [stack.launch(steps, SPEC, [ASK]) for steps in (short_steps, long_steps)]
    for run in runs:
        run.wait("waiting", 900)
    report_opening(reader, runs)

    columns = ("Events a second", "Frames", "95th percentile", "Longest frame", "Tasks over 50 ms")
    report.heading("Scrolling while the run streams", "Page", *columns, "Target")
    pages = [reader.open(run)[0] for run in runs]
    trials = [list(map(scroll_while_streaming, pages, runs)) for _ in range(TRIALS)]
    for size, seen in zip(SIZES, zip(*trials, strict=True), strict=True):
        report_scrolling(f"Opened at {size:,} events", seen)
    pages[0].close()
    pages[1].evaluate("scrollTo(0, document.body.scrollHeight)")
    go_on(runs[1])
    flooded = [scroll_while_streaming(pages[1], runs[1]) for _ in range(TRIALS)]
    report_scrolling(f"The same page, {FLOOD:,} events later", flooded)


def main():
    forget_the_developers_variables()
    with ExitStack() as cleanup:
        folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory()))
        stack = Stack(folder, cleanup.enter_context(ScriptedModel()))
        cleanup.callback(stack.close)
        browser = cleanup.enter_context(sync_playwright()).chromium.launch(
            executable_path=shutil.which("chromium"),
            args=["--disable-gpu", "--disable-quic", "--disable-background-networking"],
        )
        measure(stack.start(), browser)


if __name__ == "__main__":
    main()
