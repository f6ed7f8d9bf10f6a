// Keeps the pull request's line fresh until it is merged or closed.

import { fetchHtml, parse } from "../ui/fetching.js";

const PAUSE_MS = 3_000;
const line = () => document.getElementById("pull-request");

while (line().dataset.poll) {
  await new Promise((resolve) => setTimeout(resolve, PAUSE_MS));
  if (document.hidden) continue;
  const fresh = parse(await fetchHtml(line().dataset.poll).catch(() => "")).getElementById("pull-request");
  if (!fresh || fresh.isEqualNode(line())) continue;
  const focused = line().querySelector(":focus")?.id;
  line().replaceWith(fresh);
  if (focused) document.getElementById(focused)?.focus({ preventScroll: true });
}
