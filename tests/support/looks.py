"""What every page must hold to, whatever it shows."""

from axe_playwright_python.base import AXE_SCRIPT

DARK_PHONE, LIGHT_WIDE = ("dark", 360), ("light", 1280)

_AXE = """async () => {
  const {violations} = await axe.run({resultTypes: ["violations"]});
  return violations.map(({id, nodes}) => `${id}: ${nodes[0].html.slice(0, 200)}`);
}"""
_FOCUS = """() => {
  const focused = document.activeElement;
  if (focused === document.body) return null;
  const ringed = [focused, focused.parentElement].some(
    (each) => getComputedStyle(each).outlineStyle !== "none");
  const {left, top, right, bottom} = focused.getClientRects()[0];
  const inSight = [top + 2, (top + bottom) / 2, bottom - 2].some(
    (y) => document.elementsFromPoint((left + right) / 2, y)[0]?.closest(":focus"));
  const fault = !ringed ? "has no focus ring" : !inSight ? "is out of sight" : null;
  return fault && `${focused.outerHTML.slice(0, 200)} ${fault}`;
}"""


def faults(page, *looks):
    """What axe finds, and sideways scrolling. The page is left in the last of the looks."""
    page.evaluate(AXE_SCRIPT)
    found = []
    for scheme, width in looks:
        page.emulate_media(color_scheme=scheme)
        page.set_viewport_size({"width": width, "height": 800})
        here = page.evaluate(_AXE)
        if page.evaluate("document.documentElement.scrollWidth") > width:
            here.append("scrolls sideways")
        found += [f"{page.url}, {scheme}, {width} px: {fault}" for fault in here]
    return found


def assert_sound(page):
    found = faults(page, DARK_PHONE, LIGHT_WIDE)
    assert not found, "\n".join(found)


def tab_to(target, key="Tab"):
    """Press `key` until `target` has the focus. Every stop must be in sight and show a ring."""
    page, wanted = target.page, target.element_handle()
    for _ in range(150):
        if wanted.evaluate("wanted => wanted === document.activeElement"):
            return
        page.keyboard.press(key)
        fault = page.evaluate(_FOCUS)
        assert not fault, fault
    raise AssertionError(f"The keyboard does not reach {target}.")
