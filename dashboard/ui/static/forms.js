// Behaviour of derived forms: conditional fields, rows, and submitting.
import "./unsaved.js";

// The server ignores a hidden field, so what was typed in one can stay.
function showWhatApplies(form) {
  const entries = new FormData(form);
  for (const element of form.querySelectorAll("[data-when]")) {
    element.hidden = !Object.entries(JSON.parse(element.dataset.when)).every(([name, wanted]) =>
      wanted.includes(entries.get(name) ?? "false"),
    );
  }
}

function addRow(button) {
  const blank = button.previousElementSibling;
  const id = `n${crypto.getRandomValues(new Uint32Array(1))[0].toString(36)}`;
  blank.insertAdjacentHTML("beforebegin", blank.innerHTML.replaceAll(blank.dataset.blankId, id));
  blank.previousElementSibling.querySelector("input:not([type=hidden]), select, textarea").focus();
}

function removeRow(row) {
  row.parentElement.querySelector(":scope > [data-add-row]").focus();
  row.remove();
}

document.addEventListener("input", ({ target }) => target.form && showWhatApplies(target.form));

document.addEventListener("click", (event) => {
  const { target } = event;
  if (target.closest("[data-add-row]")) addRow(target.closest("button"));
  if (target.closest("[data-remove-row]")) removeRow(target.closest(".row"));
  if (target.matches("[data-faults] a")) {
    event.preventDefault();
    const field = document.getElementById(target.hash.slice(1));
    field.scrollIntoView({ block: "center" });
    (field.querySelector("input:not([type=hidden]), textarea, button") ?? field).focus();
  }
});

document.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey) && event.target.form) {
    event.preventDefault();
    event.target.form.requestSubmit();
  }
});

// Going back, a browser restores the fields after this module has run.
addEventListener("pageshow", () => {
  for (const form of document.forms) showWhatApplies(form);
});

document.querySelector("[data-faults]")?.focus();
