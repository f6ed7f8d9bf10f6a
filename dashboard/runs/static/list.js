// Refreshes the list of runs: often while one of them is live, and otherwise to show new ones.

import { fetchHtml, parse } from "../ui/fetching.js";

const LIVE_PAUSE_MS = 2_000;
const IDLE_PAUSE_MS = 5_000;
const list = () => document.getElementById("run-list");

async function refresh() {
  const fresh = parse(await fetchHtml(location.href)).getElementById("run-list");
  if (!list()) return fresh && location.reload(); // The first run ends the welcome.
  if (!fresh) return location.reload();
  if (fresh.isEqualNode(list())) return;
  const focused = list().contains(document.activeElement) && document.activeElement.id;
  list().replaceWith(fresh);
  if (focused) document.getElementById(focused)?.focus({ preventScroll: true });
}

async function keepFresh() {
  for (;;) {
    const pause = list()?.hasAttribute("data-live") ? LIVE_PAUSE_MS : IDLE_PAUSE_MS;
    await new Promise((resolve) => setTimeout(resolve, pause));
    if (document.hidden) continue;
    const isReached = await refresh().then(() => true, () => false);
    document.getElementById("connection")?.toggleAttribute("hidden", isReached);
  }
}

keepFresh();
