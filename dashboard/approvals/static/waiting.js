// On every page: the count of questions that wait for this person, and a notification for each new one.

const RETRY_MS = 3_000;
const SIGNED_OUT = 4401;
const signedOut = document.getElementById("signed-out");
const badge = document.getElementById("waiting-count");
const watchers = [];
let socket;
let known = null;
let latest = null;

// A watcher gets the open questions, or null when the connection is lost.
export function watchQuestions(watcher) {
  watchers.push(watcher);
  if (latest) watcher(latest);
}

export const isNotifying = () =>
  Boolean(localStorage.notify) && globalThis.Notification?.permission === "granted";

async function notify({ id, run, spec }) {
  // Phones show notifications only through a service worker. The tag merges those of several tabs.
  const worker = await navigator.serviceWorker.getRegistration(new URL("./", import.meta.url));
  await worker?.showNotification("A run needs you", {
    body: `${spec} is waiting for an answer.`,
    tag: id,
    data: `/approvals?run=${run}`,
  });
}

function show(questions) {
  const title = document.title.replace(badge.hidden ? "" : /^\(\d+\) /, "");
  badge.textContent = questions.length;
  badge.hidden = !questions.length;
  document.title = questions.length ? `(${questions.length}) ${title}` : title;
  const fresh = known ? questions.filter(({ id }) => !known.has(id)) : [];
  known = new Set(questions.map(({ id }) => id));
  if (isNotifying() && !document.hasFocus()) fresh.forEach(notify);
}

function tell(questions) {
  latest = questions;
  if (questions) show(questions.filter(({ mine }) => mine));
  for (const watcher of watchers) watcher(questions);
}

// Signing in again replaces the token that this page's forms were given.
function resume() {
  signedOut.hidden = true;
  const prefix = `${document.body.dataset.csrfCookie}=`;
  const token = document.cookie.split("; ").find((cookie) => cookie.startsWith(prefix))?.slice(prefix.length);
  if (!token) return;
  document.body.setAttribute("hx-headers", JSON.stringify({ "X-CSRFToken": token }));
  for (const field of document.getElementsByName("csrfmiddlewaretoken")) field.value = token;
}

function connect() {
  socket = new WebSocket(`${location.origin.replace("http", "ws")}/ws/approvals`);
  socket.onmessage = ({ data }) => tell(JSON.parse(data));
  socket.onopen = resume;
  socket.onclose = ({ code }) => {
    if (code === SIGNED_OUT) signedOut.hidden = false;
    tell(null);
    setTimeout(connect, RETRY_MS);
  };
}

connect();
document.addEventListener("signed-out", () => (signedOut.hidden = false));
// A handshake that is still under way would be refused.
document.getElementById("sign-out").addEventListener("submit", () => {
  socket.onclose = null;
  socket.close();
});
