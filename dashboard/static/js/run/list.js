// Refreshes the list of runs while one of them is live.

import { fetchHtml, parse } from "./fetching.js";

const PAUSE_MS = 2_000;
const list = () => document.getElementById("run-list");

async function refresh() {
  const fresh = parse(await fetchHtml(location.href)).getElementById("run-list");
  const focused = list().contains(document.activeElement) && document.activeElement.id;
  list().replaceWith(fresh);
  if (focused) document.getElementById(focused)?.focus({ preventScroll: true });
}

async function keepFresh() {
  while (list()?.hasAttribute("data-live")) {
    await new Promise((resolve) => setTimeout(resolve, PAUSE_MS));
    if (document.hidden) continue;
    document.getElementById("connection").hidden = await refresh().then(() => true, () => false);
  }
}

keepFresh();
