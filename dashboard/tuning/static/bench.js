// The test bench: sends the draft and the call at every change, and shows the newest verdict.

const PAUSE = 150;
const UNREACHED = "No verdict: that did not reach Hookboard. Check your connection and sign-in.";

const editor = document.getElementById("editor");
const bench = document.getElementById("bench");
const call = bench.querySelector("form");
const result = bench.querySelector("[data-result]");
let timer;
let wanted = null;
let queue = Promise.resolve();
let latest = 0;

// The call goes wherever the draft goes, so a refused save brings it back.
editor.addEventListener("formdata", ({ formData }) => {
  for (const [name, value] of new FormData(call)) formData.append(name, value);
});

function show(html, isNewest) {
  const focused = result.contains(document.activeElement) && document.activeElement;
  result.innerHTML = html;
  const menu = document.getElementById("bench-wanted");
  if (menu && wanted) menu.value = wanted;
  const problems = isNewest && result.querySelector("[data-problems]")?.dataset.problems;
  if (problems) editor.querySelector("[data-code]").dispatchEvent(new CustomEvent("problems", { detail: JSON.parse(problems) }));
  if (focused) (document.getElementById(focused.id) ?? bench).focus({ preventScroll: true });
}

function showFailure() {
  const note = Object.assign(document.createElement("p"), { className: "banner warning", textContent: UNREACHED });
  note.dataset.verdict = "";
  // The rest stays: it may hold examples that are not stored yet.
  const stale = result.querySelector("[data-verdict]");
  if (stale) stale.replaceWith(note);
  else result.prepend(note);
}

async function send(action, turn) {
  const body = new URLSearchParams(new FormData(editor));
  if (action) body.set(...action);
  try {
    const signal = AbortSignal.timeout(action ? 600_000 : 30_000);
    const response = await fetch(call.dataset.bench, { method: "POST", body, redirect: "error", signal });
    const html = await response.text();
    // An answer to older typing would put wrong marks on the code, and move buttons under the pointer.
    if (!action && turn !== latest) return;
    if (!response.ok) showFailure();
    else show(html, turn === latest);
  } catch {
    showFailure();
  }
  const verdict = result.querySelector("[data-verdict]")?.innerText ?? "";
  const announcer = bench.querySelector("[data-announce]");
  if (announcer.textContent !== verdict) announcer.textContent = verdict;
}

// One request at a time, so that answers keep their order. A click is never skipped.
function judge(action) {
  // The bench is hidden from people who may not edit.
  if (!bench.offsetParent) return;
  clearTimeout(timer);
  const turn = ++latest;
  result.ariaBusy = "true";
  queue = queue.then(async () => {
    if (action || turn === latest) await send(action, turn);
    if (turn === latest) result.ariaBusy = null;
  });
}

function judgeSoon() {
  clearTimeout(timer);
  latest += 1;
  result.ariaBusy = "true";
  timer = setTimeout(judge, PAUSE);
}

function load(entries) {
  for (const [name, [value]] of Object.entries(entries)) call.elements[name].value = value;
  call.elements["call.tool"].dispatchEvent(new Event("input", { bubbles: true }));
}

// The form shows one step of the run. Two hidden fields hold the entries of those before and after it.
function sequence() {
  const { "call.before": before, "call.later": later, ...current } = Object.fromEntries(new FormData(call));
  const entries = Object.fromEntries(Object.entries(current).map(([name, value]) => [name, [value]]));
  return { steps: [...JSON.parse(before), entries, ...JSON.parse(later)], at: JSON.parse(before).length };
}

function showStep(steps, at) {
  // Its numbers are out of date until the next answer.
  result.querySelector(".bench-steps")?.setAttribute("inert", "");
  load({ ...steps[at], "call.before": [JSON.stringify(steps.slice(0, at))], "call.later": [JSON.stringify(steps.slice(at + 1))] });
  call.elements["call.event"].focus();
}

function changeSequence({ step, dropStep }) {
  const { steps, at } = sequence();
  if (step) return showStep(steps, Number(step));
  // A new step starts as a copy, since the same call again is often what a count is tried with.
  if (!dropStep) return showStep(steps.toSpliced(at, 0, steps[at]), at + 1);
  showStep(steps.toSpliced(dropStep, 1), Math.min(dropStep < at ? at - 1 : at, steps.length - 2));
}

// An empty bench follows the event that the hook is for.
function followEvent() {
  const event = editor.elements["config.event"]?.value;
  const menu = call.elements["call.event"];
  const isEmpty = sequence().steps.length === 1 && [...call.querySelectorAll("textarea, input:not([type=hidden])")].every(({ value }) => !value);
  if (isEmpty && [...menu.options].some(({ value }) => value === event)) load({ "call.event": [event] });
}

editor.addEventListener("input", ({ target }) => target.name === "config.event" && followEvent());
editor.addEventListener("input", judgeSoon);
// Removing a row or moving a hook changes the draft with no input event.
new MutationObserver(judgeSoon).observe(editor, { childList: true, subtree: true });
call.addEventListener("input", () => {
  wanted = null;
  if (call.elements["call.tool"].value === "other") call.querySelector("details").open = true;
  judgeSoon();
});
call.addEventListener("submit", (event) => {
  event.preventDefault();
  event.stopPropagation();
});
result.addEventListener("input", ({ target }) => (wanted = target.value));
result.addEventListener("click", ({ target }) => {
  const button = target.closest("button");
  if (button?.dataset.entries) load(JSON.parse(button.dataset.entries));
  else if (button?.matches("[data-step], [data-drop-step], [data-next-step]")) changeSequence(button.dataset);
  else if (button?.name === "add") judge(["add", document.getElementById("bench-wanted").value]);
  else if (button) judge([button.name, button.value]);
});
// The link brings the card into view, where a refusal or the lack of runs is told.
editor.querySelector("[data-replay]").addEventListener("click", () => document.querySelector("#replay-offer button")?.click());
addEventListener("pageshow", () => {
  followEvent();
  judge();
});
