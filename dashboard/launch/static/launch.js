// Offers the chosen spec's prompt, unless the person has written their own.
import { attached } from "../runs/attachments.js";
import "../specs/chain-picker.js";
import "../ui/forms.js";
import { send } from "../ui/sending.js";
import "./issue.js";

const form = document.getElementById("launch");
const plan = () => document.getElementById("plan").dataset;
let offered = plan().prompt;

// Another spec brings its own fields. What was pasted must not travel in that request's URL.
const pasted = {};
form.addEventListener("input", ({ target }) => {
  if (["url", "token", "issue"].includes(target.name)) pasted[target.name] = target.value;
});

form.addEventListener("htmx:afterSwap", () => {
  for (const [name, value] of Object.entries(pasted)) if (form.elements[name]) form.elements[name].value = value;
  const { prompt } = form.elements;
  if (!prompt.value.trim() || prompt.value === offered) prompt.value = plan().prompt;
  offered = plan().prompt;
  history.replaceState(null, "", `?${new URLSearchParams({ spec: plan().spec })}`);
});

// The spec may have been chosen before the scripts arrived, or restored by the Back button.
addEventListener("pageshow", () => {
  const { spec } = form.elements;
  if (spec.value !== plan().spec) spec.dispatchEvent(new Event("change"));
});

// A page that is shown again cannot keep chosen files or a token, so a launch with either stays on this one.
form.addEventListener("submit", async (event) => {
  if (!attached().length && !form.elements.token?.value) return;
  event.preventDefault();
  const reply = await send(form, new FormData(form));
  if (reply) location.assign(reply.url);
});
