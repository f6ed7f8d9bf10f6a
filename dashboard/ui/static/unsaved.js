// Keeps unsaved typing from being lost. An action that needs the saved form saves it first, and
// the browser asks before any other way off the page.

const editor = document.querySelector("#editor, [data-editor]");
// The bench's call and the token travel with the form, but are not saved.
const typed = () => JSON.stringify([...new FormData(editor)].filter(([name]) => !/^(call\.|csrf)/.test(name)));
// A form that was refused comes back with what was typed.
const saved = editor?.querySelector("[data-faults], [name=insist]") ? null : editor && typed();
const isUnsaved = () => Boolean(editor) && typed() !== saved;
let leaving = false;

function relabel() {
  for (const label of document.querySelectorAll("[data-unsaved-label]")) {
    label.dataset.savedLabel ??= label.textContent;
    label.textContent = isUnsaved() ? label.dataset.unsavedLabel : label.dataset.savedLabel;
  }
}

function saveFirst(event, entries) {
  event.preventDefault();
  const add = ({ formData }) => entries.forEach(([name, value]) => formData.set(`then.${name}`, value));
  editor.addEventListener("formdata", add);
  editor.requestSubmit();
  editor.removeEventListener("formdata", add);
}

document.addEventListener("click", (event) => {
  const link = event.target.closest("a");
  if (event.ctrlKey || event.metaKey || event.shiftKey) return;
  if (link?.matches("[data-saves-first]") && isUnsaved()) saveFirst(event, [[link.dataset.savesFirst, "true"]]);
  if (link?.matches(".save-bar .ghost")) leaving = true;
});
document.addEventListener("submit", (event) => {
  const form = event.target;
  if (form === editor) leaving = true;
  else if (form.matches("[data-saves-first]") && isUnsaved()) saveFirst(event, [...new FormData(form)]);
});
// A replay takes the draft along.
document.addEventListener("htmx:beforeOnLoad", ({ detail }) => {
  if (detail.xhr.getResponseHeader("HX-Redirect")) leaving = true;
});
addEventListener("beforeunload", (event) => {
  if (!leaving && isUnsaved()) event.preventDefault();
});
addEventListener("pageshow", () => {
  leaving = false;
  relabel();
});
if (editor) {
  editor.addEventListener("input", relabel);
  new MutationObserver(relabel).observe(editor, { childList: true, subtree: true });
}
