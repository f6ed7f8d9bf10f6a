// The inbox. New cards join at the end, or before those that wait for others, and
// answered ones keep their place until a reload.

import { fetchHtml, parse } from "../ui/fetching.js";
import { openCards, refresh, steadily } from "./card.js";
import { isNotifying, watchQuestions } from "./waiting.js";

const RETRY_MS = 3_000;
const inbox = document.getElementById("inbox");
const lostBanner = document.getElementById("connection");
let latest = null;
let turn = Promise.resolve();

async function catchUp() {
  if (!latest) return;
  const ids = latest.filter(({ run }) => [run, ""].includes(inbox.dataset.run)).map(({ id }) => id);
  for (const card of openCards()) if (!ids.includes(card.dataset.approval)) await refresh(card);
  for (const id of ids.filter((each) => !document.getElementById(`approval-${each}`))) {
    const card = parse(await fetchHtml(`/approvals/${id}/card?inbox`));
    const others = card.querySelector("[data-mine]") && inbox.querySelector(".pending:not([data-mine])");
    steadily(() => inbox.insertBefore(card, others));
  }
  lostBanner.hidden = Boolean(latest);
}

function update() {
  turn = turn.then(catchUp).catch(() => {
    lostBanner.hidden = false;
    setTimeout(update, RETRY_MS);
  });
}

watchQuestions((questions) => {
  latest = questions;
  if (questions) update();
  else lostBanner.hidden = false;
});

const button = document.getElementById("notify");
const problem = document.getElementById("notify-problem");
const label = () => (button.textContent = `Turn notifications ${isNotifying() ? "off" : "on"}`);

async function turnOn() {
  if (!globalThis.Notification || !navigator.serviceWorker) {
    throw new Error("This browser offers no notifications here. They need HTTPS or localhost.");
  }
  if ((await Notification.requestPermission()) !== "granted") {
    throw new Error("The browser blocks notifications from this site. Allow them in its settings.");
  }
  await navigator.serviceWorker.register(new URL("notifier.js", import.meta.url));
  localStorage.notify = "on";
}

button.addEventListener("click", async () => {
  problem.textContent = "";
  if (isNotifying()) localStorage.removeItem("notify");
  else await turnOn().catch(({ message }) => (problem.textContent = message));
  problem.hidden = !problem.textContent;
  label();
});
label();
