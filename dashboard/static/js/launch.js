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
