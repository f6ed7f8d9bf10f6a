// An approval card, on the run page and in the inbox.

import { fetchHtml, parse } from "../ui/fetching.js";
import { send } from "../ui/sending.js";
import { watchQuestions } from "./waiting.js";

const STEADY_MS = 700;
const WHEN = { month: "short", day: "numeric", hour: "numeric", minute: "2-digit" };
const unsteady = new WeakMap();
const topOf = (card) => card.getBoundingClientRect().top;
const editFields = (form) => [...form.querySelectorAll("[data-editor] :is(input, textarea, select)")];

export const openCards = () => [...document.querySelectorAll(".approval.pending")];

function isChanged(field) {
  if (field.type === "radio" || field.type === "checkbox") return field.checked !== field.defaultChecked;
  if (field.options) return !field.selectedOptions[0].defaultSelected;
  return field.value !== field.defaultValue;
}

// A card that has just appeared or moved takes no answer: the tap was meant for something else.
export function steadily(change) {
  const before = new Map(openCards().map((card) => [card, topOf(card)]));
  const held = [...before.keys()].find((card) => card.matches(":focus-within, :hover"));
  change();
  if (held?.isConnected && topOf(held) !== before.get(held)) scrollBy(0, topOf(held) - before.get(held));
  for (const card of openCards()) {
    if (!before.has(card)) showLocalDeadline(card);
    if (!(Math.abs(topOf(card) - before.get(card)) < 2)) pause(card);
  }
}

function pause(card) {
  const mark = (value) => card.querySelectorAll("[name=answer]").forEach((b) => (b.ariaDisabled = value));
  mark("true");
  clearTimeout(unsteady.get(card));
  unsteady.set(card, setTimeout(mark, STEADY_MS, null));
}

function showLocalDeadline(card) {
  const time = card.querySelector("[data-deadline]");
  time.textContent = new Date(time.dateTime).toLocaleString([], WHEN);
}

// Shows that an approval was answered. A card on screen keeps its size and what was typed into it.
export function showOutcome(card, fresh) {
  if (fresh.matches(".overruled") && !card.matches(".pending, .overruled")) return overrule(card, fresh);
  if (!card.matches(".pending")) return;
  if (fresh.matches(".pending")) return showProgress(card, fresh);
  card.querySelector("[data-signatures]")?.style.setProperty("visibility", "hidden");
  const form = card.querySelector("form");
  const { top, bottom } = card.getBoundingClientRect();
  const isInUse = (bottom > 0 && top < innerHeight) || [...form.querySelectorAll("input, textarea")].some(isChanged);
  card.className = fresh.className;
  card.fresh = fresh;
  if (!isInUse) return fold(card);
  const said = fresh.querySelector(".said").cloneNode(true);
  said.role = "status";
  const foldButton = Object.assign(document.createElement("button"), {
    type: "button",
    className: "button small push",
    textContent: "Fold",
    onclick: () => steadily(() => fold(card)),
  });
  const actions = form.querySelector(".approval-foot .actions");
  actions.style.minHeight = `${actions.offsetHeight}px`;
  actions.replaceChildren(said, foldButton);
}

// Shows who has signed, and what the reader may now do. What was typed stays.
function showProgress(card, fresh) {
  if (card.dataset.progress === fresh.dataset.progress) return;
  card.dataset.progress = fresh.dataset.progress;
  card.toggleAttribute("data-mine", fresh.hasAttribute("data-mine"));
  card.querySelector("[data-signatures]")?.replaceChildren(...fresh.querySelector("[data-signatures]").childNodes);
  card.querySelector(".approval-refusal")?.remove();
  card.querySelector(".approval-foot").prepend(...fresh.querySelectorAll(".approval-refusal"));
  for (const button of card.querySelectorAll("[name=answer]")) {
    button.disabled = fresh.querySelector(`[name=answer][value=${button.value}]`).disabled;
  }
}

// The chain judges an approved call again, so its denial comes after the answer.
function overrule(card, fresh) {
  card.className = fresh.className;
  card.fresh = fresh;
  card.querySelector(".said")?.replaceChildren(...fresh.querySelector(".said").cloneNode(true).childNodes);
}

function fold(card) {
  const hadFocus = card.matches(":focus-within");
  if (card.fresh) card.replaceChildren(...card.fresh.childNodes);
  card.fresh = null;
  if (hadFocus) card.focus({ preventScroll: true });
}

export async function refresh(card) {
  const fresh = parse(await fetchHtml(card.dataset.url)).firstElementChild;
  steadily(() => showOutcome(card, fresh));
}

function nameTheApproval(form) {
  const label = form.querySelector("[data-approve-label]");
  if (!label) return;
  if (editFields(form).some(isChanged)) label.textContent = "Approve edited input";
  else label.textContent = (form.elements.scope?.value ?? "once") === "once" ? "Approve" : "Approve from now on";
}

document.addEventListener("submit", async (event) => {
  const { target: form, submitter } = event;
  const card = form.closest(".approval");
  if (!card) return;
  event.preventDefault();
  if (!submitter || submitter.ariaDisabled) return;
  const body = new FormData(form, submitter);
  if (!editFields(form).some(isChanged)) for (const { name } of editFields(form)) body.delete(name);
  const isTaken = await send(form, body);
  // If this fetch fails, the WebSocket delivers the same update.
  await refresh(card).catch(() => {});
  if (!isTaken) return;
  card.focus({ preventScroll: true });
  steadily(() => fold(card));
  // No run's socket tells the inbox when the chain denies what was just approved.
  for (const ms of card.matches("#inbox .approved") ? [1_000, 5_000] : []) {
    setTimeout(() => refresh(card).catch(() => {}), ms);
  }
  if (topOf(card) < 0) card.scrollIntoView({ block: "nearest" });
  openCards().forEach(pause);
});

document.addEventListener("input", ({ target }) => {
  if (!target.closest(".approval")) return;
  const choices = target.closest(".choices");
  if (target.matches("textarea") && choices?.querySelector("[data-other]") && !choices.querySelector(":checked")) {
    choices.querySelector("[data-other]").checked = true;
  }
  nameTheApproval(target.form);
});

document.addEventListener("click", ({ target }) => {
  if (!target.matches("[data-undo]")) return;
  for (const field of editFields(target.form)) {
    if (field.type === "radio") field.checked = field.defaultChecked;
    else field.value = field.defaultValue ?? field.querySelector("[selected]").value;
  }
  nameTheApproval(target.form);
});

// A change of groups is no event of a run, so only this socket tells of it.
watchQuestions((questions) => {
  for (const { id, progress } of questions ?? []) {
    const card = document.getElementById(`approval-${id}`);
    if (card?.matches(".pending") && card.dataset.progress !== progress) refresh(card).catch(() => {});
  }
});

openCards().forEach(showLocalDeadline);
