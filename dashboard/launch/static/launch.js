// Offers the chosen spec's prompt, unless the person has written their own.
import { attached } from "../runs/attachments.js";
import "../specs/chain-picker.js";
import "../ui/forms.js";
import { send } from "../ui/sending.js";

const form = document.getElementById("launch");
const plan = () => document.getElementById("plan").dataset;
let offered = plan().prompt;

form.addEventListener("htmx:afterSwap", () => {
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

// A page that is shown again cannot keep chosen files, so a launch with files stays on this one.
form.addEventListener("submit", async (event) => {
  if (!attached().length) return;
  event.preventDefault();
  const reply = await send(form, new FormData(form));
  if (reply) location.assign(reply.url);
});
