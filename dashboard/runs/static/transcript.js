// Merges entries that the server rendered into the transcript. Merging one twice changes nothing.

import { showOutcome } from "../approvals/card.js";
import { fetchHtml, parse } from "../ui/fetching.js";

const ENDS_A_DRAFT = ".entry-text, .entry-retry, .call";

const root = document.getElementById("entries");
const listOf = (card) => card.querySelector(":scope > .entries");
const draftIn = (list) => list.lastElementChild?.matches(".draft") && list.lastElementChild;

export function merge(html) {
  mergeInto(root, parse(html));
}

function mergeInto(list, incoming) {
  for (const entry of [...incoming.children]) {
    const present = document.getElementById(entry.id);
    if (!present) {
      insert(list, entry);
    } else if (entry.matches(".call")) {
      if (Number(entry.dataset.last) > Number(present.dataset.last)) update(present, entry);
      mergeQuestions(present, entry);
      // A card may move: its decision can arrive before its parent agent and preceding text are known.
      const isLater = Number(entry.dataset.seq) > Number(present.dataset.seq);
      if (isLater) present.dataset.seq = entry.dataset.seq;
      if (isLater || (list !== root && present.parentElement !== list)) insert(list, present);
      mergeInto(listOf(present), listOf(entry));
    } else if (entry.dataset.status !== present.dataset.status) {
      if (Number(entry.dataset.last) >= Number(present.dataset.last)) present.replaceWith(entry);
    }
  }
}

function mergeQuestions(card, fresh) {
  for (const question of fresh.querySelectorAll(":scope > .questions > *")) {
    const present = document.getElementById(question.id);
    if (present) showOutcome(present, question);
    else card.querySelector(":scope > .questions").append(question);
  }
}

function insert(list, entry) {
  for (const card of entry.isConnected ? [] : entry.querySelectorAll(".call")) {
    const present = document.getElementById(card.id);
    // The questions on the page may hold what someone has typed.
    for (const question of present?.querySelectorAll(".approval.pending") ?? []) {
      const fresh = card.querySelector(`#${question.id}`);
      fresh?.replaceWith(question);
      if (fresh) showOutcome(question, fresh);
    }
    present?.remove();
  }
  const seq = Number(entry.dataset.seq);
  const draft = draftIn(list);
  let previous = draft ? draft.previousElementSibling : list.lastElementChild;
  if (draft && !(Number(previous?.dataset.seq) > seq) && entry.matches(ENDS_A_DRAFT)) draft.remove();
  while (previous && Number(previous.dataset.seq) > seq) previous = previous.previousElementSibling;
  if (previous === entry) return;
  if (previous) previous.after(entry);
  else list.prepend(entry);
}

// The card's own elements stay, and with them the focus and the reader's folding.
function update(card, fresh) {
  const [details, freshDetails] = [card.firstElementChild, fresh.firstElementChild];
  const isNewlyDenied = freshDetails.open && !card.matches(".denied");
  card.className = fresh.className;
  card.dataset.last = fresh.dataset.last;
  details.firstElementChild.replaceChildren(...freshDetails.firstElementChild.childNodes);
  if (isNewlyDenied) details.open = true;
  if (freshDetails.open || !details.open) {
    details.lastElementChild.replaceChildren(...freshDetails.lastElementChild.childNodes);
  } else {
    loadBody(details);
  }
}

async function loadBody(details) {
  const [card, body] = [details.parentElement, details.lastElementChild];
  const wanted = card.dataset.last;
  try {
    const html = await fetchHtml(details.dataset.body);
    if (card.dataset.last === wanted) body.replaceChildren(parse(html));
  } catch {
    body.textContent = "This could not be loaded. Fold and open the card to try again.";
  }
}

export function draft(cardId, text) {
  const card = cardId && document.getElementById(cardId);
  if (cardId && !card) return;
  const list = card ? listOf(card) : root;
  if (!draftIn(list)) list.append(Object.assign(document.createElement("li"), { className: "draft" }));
  list.lastElementChild.append(text);
}

export function dropDrafts() {
  for (const element of root.querySelectorAll(".draft")) element.remove();
}

async function fill(button) {
  const gap = button.parentElement;
  if (button.ariaDisabled) return;
  button.ariaDisabled = "true";
  let html;
  try {
    html = await fetchHtml(button.dataset.fill);
  } catch {
    button.textContent = "That could not be loaded. Try again";
    button.ariaDisabled = null;
    return;
  }
  // What the reader was reading stays put: the entry above the gap or, at the start, below it.
  const isStart = gap.id.startsWith("gap-0-");
  const anchor = isStart ? gap.nextElementSibling : gap.previousElementSibling;
  const top = anchor?.getBoundingClientRect().top;
  gap.remove();
  merge(html);
  if (!anchor) return;
  scrollBy(0, anchor.getBoundingClientRect().top - top);
  anchor.tabIndex = -1;
  anchor.focus({ preventScroll: true });
}

root.addEventListener("click", ({ target }) => {
  const button = target.closest("[data-fill]");
  if (button) fill(button);
});

root.addEventListener(
  "toggle",
  ({ target }) => {
    if (target.open && target.dataset.body && !target.lastElementChild.children.length) {
      loadBody(target);
    }
  },
  true,
);
