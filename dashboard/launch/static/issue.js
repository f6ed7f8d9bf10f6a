// An issue's address fills in the prompt, where the person reads it before launching.

const form = document.getElementById("launch");
let filled = null;
let asked = null;
let asking = null;
let isRead = false;

function say(field, text, tone = "help") {
  const id = `${field.id}-outcome`;
  document.getElementById(id)?.remove();
  field.after(Object.assign(document.createElement("p"), { id, className: tone, role: "status", textContent: text }));
}

async function fill(field) {
  asking?.abort();
  asked = field.value;
  if (!field.value.trim()) return say(field, "");
  const mine = (asking = new AbortController());
  const { spec, prompt, url, token, csrfmiddlewaretoken } = form.elements;
  say(field, "Reading the issue…");
  try {
    const sent = [spec, field, csrfmiddlewaretoken, ...(token?.value ? [token, url] : [])];
    const body = new URLSearchParams(sent.map(({ name, value }) => [name, value]));
    const response = await fetch("/launch/issue", { method: "POST", body, redirect: "error", signal: mine.signal });
    const reply = await response.json();
    isRead = response.ok;
    if (!response.ok) return say(field, reply.detail, "error");
    // What the person wrote stays, after the issue.
    const isOffered = prompt.value === document.getElementById("plan").dataset.prompt;
    const own = isOffered ? "" : prompt.value.replace(filled ?? "", "").replace(reply.prompt, "").trim();
    filled = reply.prompt;
    prompt.value = own ? `${filled}\n\n${own}` : filled;
    if (url) url.value = reply.url;
    say(field, "The prompt now holds the issue. Other people wrote it, so read it before you launch.");
  } catch {
    if (!mine.signal.aborted) say(field, "That did not reach Hookboard. Press Enter to try again.", "error");
  } finally {
    if (asking === mine) asking = null;
  }
}

function notice({ target }) {
  const { issue } = form.elements;
  if (!issue) return;
  // An issue's address may be pasted as the repository, and a private one needs the token first.
  if (target.name === "url" && /\/(issues|work_items)\/\d/.test(target.value)) {
    issue.value = target.value;
    issue.dispatchEvent(new Event("input", { bubbles: true }));
  }
  const isNew = issue.value !== asked;
  if (target === issue ? isNew : ["url", "token"].includes(target.name) && issue.value && (isNew || !isRead)) fill(issue);
}

form.addEventListener("change", notice);
form.addEventListener("input", (event) => event.inputType === "insertFromPaste" && notice(event));
form.addEventListener("keydown", (event) => {
  if (event.target.name !== "issue" || event.key !== "Enter") return;
  event.preventDefault();
  fill(event.target);
});
// A launch must not overtake the prompt.
form.addEventListener("submit", (event) => {
  if (!asking) return;
  event.preventDefault();
  event.stopImmediatePropagation();
}, { capture: true });
