// The message box. What it sends comes back through the socket.

import { attached, forget } from "./attachments.js";
import { send } from "../ui/sending.js";
import { toEnd } from "./following.js";

const composer = document.getElementById("composer");
const box = composer.elements.text;
const noteText = () => composer.toggleAttribute("data-written", Boolean(box.value.trim()));

composer.addEventListener("submit", async (event) => {
  event.preventDefault();
  const [sent, files] = [box.value, attached()];
  if (!(await send(composer, new FormData(composer, event.submitter)))) return;
  forget(files);
  // Text that was typed while the request was in flight stays in the box.
  if (box.value.startsWith(sent)) box.value = box.value.slice(sent.length);
  noteText();
  toEnd();
});

box.addEventListener("input", noteText);
addEventListener("pageshow", noteText);
box.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) composer.requestSubmit();
});
