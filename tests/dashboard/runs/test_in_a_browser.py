"""The run pages' scripts, on runs of the real stack."""

import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.slow


READ = {"tool": "Read", "input": {"file_path": "{workspace}/a.txt"}}
OUTSIDE = {"tool": "Write", "input": {"file_path": "{workspace}/b.txt", "content": "b"}}
SPEC = {"files": {"writable": ["notes"]}, "subagents": {"reader": {"tools": ["Read"]}}}
READS = 75


@pytest.fixture(scope="module")
def long_run(stack):
    """Its subagent alone has more events than the page opens with."""
    task = {"subagent_type": "reader", "description": "Read on", "prompt": "Read at length."}
    agent = {"tool": "Agent", "input": task, "steps": [{"calls": [READ] * READS}, {"say": "Read."}]}
    steps = [{"say": "Starting.", "calls": [OUTSIDE]}, {"calls": [agent]}, {"say": "Finished."}]
    run = stack.launch(steps, SPEC, files={"a.txt": "a"})
    run.wait("succeeded")
    return run


def test_earlier_parts_load_into_their_places(page, long_run):
    page.goto(f"/runs/{long_run.id}")
    expect(page.get_by_text("Starting.")).to_have_count(0)
    page.get_by_role("button", name="Show earlier").click()
    expect(page.locator(".entry-text")).to_have_text(["Starting.", "Read.", "Finished."])
    expect(page.locator("#entries > .call")).to_contain_text(["Write", "Agent"])
    expect(page.locator(".call .call.allowed")).to_have_count(READS)
    expect(page.locator(".gap")).to_have_count(0)


@pytest.mark.parametrize("place", [0, READS // 2, READS - 1])
def test_far_entries_fold_away_without_moving_the_page_and_come_back(page, long_run, place):
    entries, gaps = page.locator("#entries [data-seq]"), page.locator(".gap")

    def unfolded():
        while gaps.count():
            gap = page.locator(f"#{gaps.first.get_attribute('id')}")
            gap.get_by_role("button").click()
            expect(gap).to_have_count(0)
        return entries.evaluate_all("all => all.map((e) => [e.parentNode.parentNode.id, e.id])")

    page.set_viewport_size({"width": 1280, "height": 400})
    page.goto(f"/runs/{long_run.id}")
    whole = unfolded()
    read = page.locator(f"#{page.locator('.call .call').nth(place).get_attribute('id')}")
    read.evaluate("card => card.scrollIntoView()")
    before = read.bounding_box()
    page.evaluate("import('/static/runs/folding.js').then((m) => m.foldFarEntries(20, 3))")
    assert entries.count() < len(whole) / 2
    assert read.bounding_box() == pytest.approx(before, abs=1)
    assert unfolded() == whole


def test_a_card_that_was_decided_early_moves_below_the_text_before_it(page, long_run):
    page.goto(f"/runs/{long_run.id}")
    card = page.locator("#entries > .call").last
    key, seq = card.get_attribute("id"), int(card.get_attribute("data-seq"))
    text = f'<li id="said" class="entry-text" data-seq="{seq + 1}">First this.</li>'
    later = card.evaluate("card => card.outerHTML").replace(f'seq="{seq}"', f'seq="{seq + 2}"', 1)
    merge = "html => import('/static/runs/transcript.js').then((m) => m.merge(html))"
    page.evaluate(merge, text)
    expect(page.locator(f"#{key} + #said")).to_have_count(1)
    page.evaluate(merge, later)
    expect(page.locator(f"#said + #{key}")).to_have_count(1)


def test_routine_frames_wait_for_the_wheel_to_rest_but_no_longer_than_a_second(page, long_run):
    page.clock.install(time=0)
    page.goto(f"/runs/{long_run.id}")
    page.clock.pause_at(600)
    page.evaluate("""async () => {
        const { holdWhileScrolling } = await import("/static/runs/holding.js");
        globalThis.applied = "";
        globalThis.holding = holdWhileScrolling((all) => all.forEach((f) => (applied += f.name)));
    }""")

    def after(name, slots=("facts",), *, wheel_for=0, rest_for=0):
        frame = {"type": "page", "name": name, "slots": dict.fromkeys(slots, "")}
        page.evaluate("frame => holding.take(frame)", frame)
        for _ in range(wheel_for // 100):
            page.evaluate("dispatchEvent(new WheelEvent('wheel'))")
            page.clock.run_for(100)
        page.clock.run_for(rest_for)
        return page.evaluate("applied")

    assert after("a", wheel_for=100) == "a"
    assert after("b", wheel_for=900) == "a"
    assert after("c", wheel_for=200) == "abc"
    assert after("d", wheel_for=100) == "abc"
    assert after("e", ["facts", "state"]) == "abcde"
    assert after("f", rest_for=200) == "abcdef"


def test_a_denial_leads_to_a_card_that_was_not_loaded(page, long_run):
    page.goto(f"/runs/{long_run.id}")
    expect(page.locator(".call.denied")).to_have_count(0)
    page.get_by_role("tabpanel").get_by_role("link").click()
    expect(page.locator(".call.denied:target")).to_be_in_viewport()


def test_the_keyboard_switches_tabs_and_the_choice_survives_a_reload(page, long_run):
    page.goto(f"/runs/{long_run.id}")
    page.get_by_role("tab", name="Denials").press("ArrowRight")
    page.reload()
    expect(page.get_by_role("tabpanel")).to_contain_text("Frozen at launch")


def test_the_page_follows_until_the_reader_scrolls_up_and_the_list_refreshes(page, stack):
    run = stack.launch([{"say": "line\n" * 15_000, "pace": 0.02}])
    page.goto(f"/runs/{run.id}")
    end, draft = page.get_by_text("Working…"), page.locator(".draft")

    def grow(lines):
        expect(draft).to_contain_text("line " * (draft.inner_text().count("line") + lines))

    grow(60)
    expect(end).to_be_in_viewport()
    page.evaluate("scrollTo(0, 0)")
    grow(20)
    assert page.evaluate("scrollY") == 0
    wheel = page.evaluate("setInterval(() => dispatchEvent(new WheelEvent('wheel')), 20)")
    grow(20)
    page.evaluate(f"clearInterval({wheel})")
    page.get_by_role("button", name="Latest").click()
    grow(20)
    expect(end).to_be_in_viewport()

    page.goto(f"/?spec={run.spec}")
    expect(page.locator(".run-state")).to_have_text("running")
    stack.api.post(f"/runs/{run.id}/cancel")
    expect(page.locator(".run-state")).to_have_text("cancelled")
