// The run's clock, those of running calls, and how long the run has been quiet.
// Each counts on from the server's figure, so the reader's clock may be wrong.

const QUIET_SECONDS = 10;
const run = document.getElementById("run");
const zeroOf = new WeakMap();
let newsAt = performance.now() - Number(run.dataset.quiet ?? 0) * 1000;

export function noteNews() {
  newsAt = performance.now();
}

function since(zero) {
  const total = Math.floor((performance.now() - zero) / 1000);
  const [hours, minutes] = [Math.floor(total / 3600), Math.floor(total / 60) % 60];
  return hours ? `${hours}h ${minutes}m` : `${minutes ? `${minutes}m ` : ""}${total % 60}s`;
}

function show(element, text) {
  if (element && element.textContent !== text) element.textContent = text;
}

export function tick() {
  if (!("live" in run.dataset)) return;
  for (const clock of run.querySelectorAll("[data-elapsed]")) {
    if (!zeroOf.has(clock)) zeroOf.set(clock, performance.now() - Number(clock.dataset.elapsed) * 1000);
    show(clock, since(zeroOf.get(clock)));
  }
  const isQuiet = performance.now() - newsAt >= QUIET_SECONDS * 1000;
  show(document.getElementById("quiet"), isQuiet ? `Nothing new for ${since(newsAt)}` : "");
}
