// Offers the chosen spec's prompt, unless the person has written their own.
import "./forms.js";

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
