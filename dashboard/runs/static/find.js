// Finding inside a run. The server knows the hits, so folded and unloaded ones are among them.

import { fetchHtml } from "../ui/fetching.js";
import { stopFollowing } from "./following.js";
import { merge } from "./transcript.js";

const TYPING_MS = 250;
const form = document.getElementById("find");
const opener = document.getElementById("open-find");
const [box, counter] = [form.elements.find, form.querySelector("output")];
const bodyLoads = new MutationObserver(mark);
let current = null;
let queue = Promise.resolve();
let typing;

// One at a time, so that quick presses each take a step and no gap is loaded twice.
function inTurn(work) {
  clearTimeout(typing);
  queue = queue.then(work).catch(() => (counter.value = "Failed. Try again"));
}

// Asks anew at each step, because a live run gains hits.
async function step(by, wanted = current?.id) {
  const text = box.value.trim();
  const { hits } = JSON.parse(await fetchHtml(`${form.action}?${new URLSearchParams({ find: text })}`));
  if (form.hidden || text !== box.value.trim()) return;
  const from = hits.findIndex(({ id }) => id === wanted);
  const index = from < 0 ? 0 : (from + by + hits.length) % hits.length;
  const entry = hits.length ? await load(hits[index]) : null;
  if (form.hidden) return;
  counter.value = entry ? `${index + 1} of ${hits.length}` : text && "No match";
  show(entry);
  remember(text, hits[index]);
}

async function load({ id, seq }) {
  for (const gap of document.getElementById(id) ? [] : document.querySelectorAll(".gap")) {
    const [after, last] = gap.id.split("-").slice(1).map(Number);
    if (seq <= after || seq > last) continue;
    const html = await fetchHtml(`${form.action}/${after}/${last}/${seq}`);
    gap.remove();
    merge(html);
  }
  // The event of a live run may still be on its way.
  if (!document.getElementById(id)) throw new Error(`${id} is not on the page`);
  return document.getElementById(id);
}

function show(entry) {
  bodyLoads.disconnect();
  current?.removeAttribute("data-found");
  CSS.highlights?.delete("found");
  current = entry;
  if (!entry) return;
  stopFollowing();
  entry.dataset.found = "";
  const details = entry.querySelector(":scope > details, :scope > .call > details");
  if (details) details.open = true;
  if (details && !details.lastElementChild.children.length) {
    bodyLoads.observe(details.lastElementChild, { childList: true });
  }
  mark();
}

function mark() {
  const pieces = box.value.split(/\s+/).map((piece) => piece.match(/[\p{L}\p{M}\p{N}\p{So}]+/gu));
  const phrases = pieces.filter(Boolean).map((words) => words.join("[^\\p{L}\\p{N}]*"));
  const pattern = new RegExp(phrases.join("|") || "(?!)", "giu");
  const scope = current.querySelector(":scope > details") ?? current;
  const texts = document.createTreeWalker(scope, NodeFilter.SHOW_TEXT);
  const ranges = [];
  while (texts.nextNode()) {
    for (const { index, 0: found } of texts.currentNode.data.matchAll(pattern)) {
      const range = new Range();
      range.setStart(texts.currentNode, index);
      range.setEnd(texts.currentNode, index + found.length);
      ranges.push(range);
    }
  }
  CSS.highlights?.set("found", new Highlight(...ranges.slice(0, 1000)));
  current.scrollIntoView();
  if (ranges.length) reveal(ranges[0]);
}

// A long result scrolls inside its card, and a long card inside the window.
function reveal(range) {
  const top = () => range.getBoundingClientRect().top;
  for (let part = range.startContainer.parentElement; part !== current.parentElement; part = part.parentElement) {
    part.scrollTop += top() - part.getBoundingClientRect().top - part.clientHeight / 2;
  }
  if (top() > innerHeight - 60) scrollBy(0, top() - innerHeight / 2);
}

function remember(text, hit) {
  const url = new URL(location);
  if (text) url.searchParams.set("find", text);
  else url.searchParams.delete("find");
  if (hit) {
    url.searchParams.set("at", hit.seq);
    url.hash = hit.id;
  }
  history.replaceState(null, "", url);
}

function setOpen(isOpen) {
  form.hidden = !isOpen;
  // A :has() on the page would be matched again after each change to the transcript.
  document.documentElement.toggleAttribute("data-finding", isOpen);
  opener.ariaExpanded = isOpen;
}

function close() {
  clearTimeout(typing);
  setOpen(false);
  (current?.querySelector("summary") ?? opener).focus({ preventScroll: true });
  counter.value = "";
  show(null);
  remember("");
}

opener.addEventListener("click", () => {
  setOpen(true);
  box.focus({ preventScroll: true });
  box.select();
});
box.addEventListener("input", () => {
  clearTimeout(typing);
  typing = setTimeout(() => inTurn(() => step(0)), TYPING_MS);
});
form.addEventListener("keydown", (event) => {
  if (event.isComposing) return;
  if (event.key === "Escape") close();
  else if (event.key === "Enter" && event.target === box) inTurn(() => step(event.shiftKey ? -1 : 1));
  else return;
  event.preventDefault();
});
form.addEventListener("click", ({ target }) => {
  const by = target.closest("[data-step]")?.dataset.step;
  if (by) inTurn(() => step(Number(by)));
  if (target.closest("[data-close]")) close();
});

box.value = new URLSearchParams(location.search).get("find") ?? "";
if (box.value) {
  setOpen(true);
  inTurn(() => step(0, location.hash.slice(1)));
}
