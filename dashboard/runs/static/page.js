// The run page: applies the socket's frames, ticks the clock and follows links to cards.

import { openCards, steadily } from "../approvals/card.js";
import { noteNews, tick } from "./clocks.js";
import { watch } from "./connection.js";
import { foldFarEntries } from "./folding.js";
import { stopFollowing, toQuestion, whileFollowing } from "./following.js";
import { holdWhileScrolling } from "./holding.js";
import "./steering.js";
import "./tabs.js";
import { draft, dropDrafts, merge } from "./transcript.js";

const run = document.getElementById("run");
const lostBanner = document.getElementById("connection");
const slots = new Map();

function apply(frames) {
  for (const frame of frames) {
    if (frame.type === "draft") draft(frame.card, frame.text);
    else merge(frame.entries);
    if (frame.type === "draft" || frame.entries.trim()) noteNews();
  }
  const pages = frames.filter((frame) => frame.type === "page");
  if (!pages.length) return;
  if (pages.some((page) => page.entries.trim())) foldFarEntries();
  const { live } = pages.at(-1);
  run.toggleAttribute("data-live", live);
  if (live) document.getElementById("ending")?.remove();
  else dropDrafts();
  for (const [name, html] of Object.entries(Object.assign({}, ...pages.map((page) => page.slots)))) {
    if (slots.get(name) !== html) fillSlot(document.getElementById(`slot-${name}`), html);
    slots.set(name, html);
    if (name === "title") retitle(document.getElementById("slot-title").textContent);
  }
  tick();
}

// The count of waiting questions before it, and the product's name after it, stay.
function retitle(text) {
  document.title = document.title.replace(/^(\(\d+\) )?.*(?= · )/, (_, count = "") => count + text.slice(0, 60));
}

function fillSlot(slot, html) {
  const [focused, chosen] = [":focus", ":checked"].map((state) => slot.querySelector(state)?.id);
  slot.innerHTML = html;
  if (chosen) document.getElementById(chosen)?.click();
  if (focused) document.getElementById(focused)?.focus({ preventScroll: true });
}

function noteQuestionsInSight() {
  const boxes = openCards().map((card) => card.getBoundingClientRect());
  run.toggleAttribute("data-question-in-sight", boxes.some(({ top, bottom }) => bottom > 0 && top < innerHeight));
}

// A card that is on the page needs no reload.
run.addEventListener("click", (event) => {
  const link = event.target.closest(".permalink, .side-denial");
  const card = link && document.getElementById(link.hash.slice(1));
  if (!card || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  stopFollowing();
  card.firstElementChild.open = true;
  history.replaceState(null, "", link.search + location.hash);
  location.replace(link.hash);
  card.querySelector("summary").focus({ preventScroll: true });
});

const holding = holdWhileScrolling((frames) => steadily(() => whileFollowing(() => apply(frames))));
watch(run.dataset.socket, Number(run.dataset.after), {
  onFrame: holding.take,
  onStatus(isConnected) {
    if (lostBanner.hidden !== isConnected) lostBanner.hidden = isConnected;
    if (isConnected) return;
    holding.release();
    // A draft with a hole in it would mislead. Its whole text comes later.
    dropDrafts();
  },
});
setInterval(() => lostBanner.hidden && tick(), 250);
setInterval(noteQuestionsInSight, 250);
if ("live" in run.dataset && !location.hash) {
  history.scrollRestoration = "manual";
  toQuestion();
}
