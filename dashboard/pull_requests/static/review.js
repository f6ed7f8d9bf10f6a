// The Address review page: choosing items, and sending them without leaving on an error.

import { send } from "../ui/sending.js";

const form = document.getElementById("review");
const all = form.querySelector("[data-all]");
const items = [...form.querySelectorAll("[name=item]")];

form.addEventListener("change", ({ target }) => {
  if (target === all) for (const item of items) item.checked = all.checked;
  all.checked = items.every((item) => item.checked);
  all.indeterminate = !all.checked && items.some((item) => item.checked);
});
form.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.requestSubmit();
});
form.addEventListener("submit", async (event) => {
  event.preventDefault();
  if (!(await send(form, new FormData(form)))) return;
  form.reset(); // So that a second click, or Back, does not send them again.
  location.assign(form.dataset.then);
});
