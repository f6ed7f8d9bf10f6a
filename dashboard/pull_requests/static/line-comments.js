// Comments on the lines of a diff. Each draft is its own key in localStorage, so that a reload, an
// error or a second tab loses none.

import { send } from "../ui/sending.js";

const form = document.getElementById("line-comments");
const others = document.getElementById("other-comments");
const problem = form.querySelector("[data-problem]");
const prefix = form.dataset.drafts;
const LINE = "tr.added, tr.removed, tr.same";
const editors = new Map();
const copyOf = (id) => document.getElementById(id).content.firstElementChild.cloneNode(true);
const tables = () => [...document.querySelectorAll("table.diff[data-path]")];
const lineName = ({ removed, line, path }) => `${removed ? "removed " : ""}line ${line} of ${path}`;

function placeOf(row) {
  const removed = row.matches(".removed");
  const line = Number(row.cells[removed ? 0 : 1].dataset.line);
  const [code] = row.cells[2].textContent.match(/^.{0,500}/su);
  return { path: row.closest("table").dataset.path, line, removed, code };
}

// The line's text is part of the key, so that a draft never stands under other code.
const keyOf = (place) => prefix + JSON.stringify(place);

function rowOf(place) {
  const table = tables().find((each) => each.dataset.path === place.path);
  const cells = table?.querySelectorAll(`td[data-line="${place.line}"]`) ?? [];
  return [...cells].map((cell) => cell.parentElement).find((row) => keyOf(placeOf(row)) === keyOf(place));
}

function editorFor(place) {
  const key = keyOf(place);
  if (editors.has(key)) return editors.get(key);
  const element = copyOf("comment-editor");
  const box = element.querySelector("textarea");
  element.querySelector("[data-place]").textContent = `Comment on ${lineName(place)}`;
  element.querySelector("code").textContent = place.code;
  const leave = () => {
    const row = rowOf(place);
    (row ? offer(row) : document.getElementById("main")).focus({ preventScroll: !row });
    if (!box.value.trim()) discard(key);
  };
  box.addEventListener("input", () => {
    count();
    try {
      if (box.value.trim()) localStorage.setItem(key, box.value);
      else localStorage.removeItem(key);
    } catch {
      problem.textContent = "This browser cannot keep the draft. Send it before you leave the page.";
    }
  });
  box.addEventListener("keydown", (event) => {
    if (event.key === "Escape") leave();
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.requestSubmit();
  });
  element.querySelector("button").addEventListener("click", () => {
    box.value = "";
    leave();
  });
  editors.set(key, { place, element, box });
  show(editors.get(key));
  return editors.get(key);
}

function show({ place, element }) {
  if (element.closest("table")) return;
  const row = rowOf(place);
  element.querySelector("code").hidden = Boolean(row);
  if (row) {
    const cell = Object.assign(row.closest("table").insertRow(row.rowIndex + 1).insertCell(), { colSpan: 3 });
    cell.parentElement.className = "commented";
    cell.append(element);
  } else if (!element.isConnected) others.append(element);
}

function discard(key) {
  const element = editors.get(key)?.element;
  (element?.closest("tr") ?? element)?.remove();
  editors.delete(key);
  localStorage.removeItem(key);
  count();
}

const written = () => [...editors.values()].filter(({ box }) => box.value.trim());

function count() {
  const { length } = written();
  form.hidden = !length;
  form.querySelector("[data-count]").textContent = `${length} comment${length === 1 ? "" : "s"}.`;
  others.hidden = !others.querySelector(".line-comment");
}

function load(key) {
  const text = localStorage.getItem(key);
  if (text === null) return discard(key);
  editorFor(JSON.parse(key.slice(prefix.length))).box.value = text;
  count();
}

// A diff has one button, which follows the pointer and the arrow keys. So it is one stop for Tab.
function offer(row) {
  const button = row.closest("table").querySelector(".add-comment") ?? copyOf("comment-button");
  button.ariaLabel = `Comment on ${lineName(placeOf(row))}`;
  if (!row.contains(button)) row.cells[1].append(button);
  return button;
}

function prepare() {
  for (const table of tables()) {
    const first = table.querySelector("tr.added, tr.removed");
    if (first && !table.querySelector(".add-comment")) offer(first);
  }
  editors.forEach(show);
  count();
}

const lineAt = ({ target }) => target.closest?.("table.diff[data-path]") && target.closest(LINE);

document.addEventListener("pointermove", (event) => {
  const row = event.pointerType === "mouse" && lineAt(event);
  if (row && !row.closest("table").querySelector(".add-comment:focus-visible")) offer(row);
});
document.addEventListener("click", (event) => {
  const row = lineAt(event);
  if (row && event.target.closest("td[data-line]")) editorFor(placeOf(row)).box.focus();
});
document.addEventListener("keydown", (event) => {
  const step = { ArrowDown: 1, ArrowUp: -1, PageDown: 20, PageUp: -20 }[event.key];
  if (!step || !event.target.matches(".add-comment")) return;
  event.preventDefault();
  const rows = [...event.target.closest("table").querySelectorAll(LINE)];
  offer(rows[Math.max(0, rows.indexOf(lineAt(event)) + step)] ?? rows.at(-1)).focus();
});

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  const items = written().map(({ place, box }) => ({ key: keyOf(place), item: { ...place, text: box.value } }));
  items.sort(({ item: a }, { item: b }) => a.path.localeCompare(b.path) || a.line - b.line);
  if (!(await send(form, items.map(({ item }) => ["item", JSON.stringify(item)])))) return;
  // A comment that was edited while the request was in flight stays.
  for (const { key, item } of items) if (editors.get(key)?.box.value === item.text) discard(key);
  if (!written().length) location.assign(form.dataset.then);
});

addEventListener("storage", ({ key }) => key?.startsWith(prefix) && load(key));
document.addEventListener("htmx:afterSettle", prepare);
prepare();
for (const key of Object.keys(localStorage)) if (key.startsWith(prefix)) load(key);
