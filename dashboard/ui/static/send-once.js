// On every page: a double click sends a form once. A second request would launch another run, or
// replace the answer to the first, which may show a link only once.

// The pause ends, in case the request is abandoned.
const PAUSE_MS = 3000;
let sent = null;

// This listens on the window, so that a form's own handler has already called preventDefault.
addEventListener("submit", (event) => {
  if (event.defaultPrevented || event.target.getAttribute("method") !== "post") return;
  if (sent?.form === event.target && event.timeStamp - sent.at < PAUSE_MS) event.preventDefault();
  else sent = { form: event.target, at: event.timeStamp };
});
addEventListener("pageshow", () => (sent = null));

// The answer may come between the two clicks, and the second would then press what lies there now.
let clicked = false;
addEventListener("click", (event) => {
  if (event.detail > 1 && !clicked) event.preventDefault();
  else clicked = true;
}, { capture: true });
