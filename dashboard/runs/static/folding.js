// Folds entries that are far from the reader back into gaps: a frame costs more with each entry.

import { merge } from "./transcript.js";

const IN_USE = ":focus-within, :target, [data-found], :has(> .entries > .draft)";

const root = document.getElementById("entries");
const isGap = (entry) => entry.matches(".gap");
const topOf = (entry) => entry.getBoundingClientRect().top;

// An entry's range of events: after the first number, up to and including the second.
function span(entry) {
  const { seq, last = seq } = entry.dataset;
  return isGap(entry) ? entry.id.split("-").slice(1).map(Number) : [seq - 1, Number(last)];
}

// Past `most` entries, `near` stay on each side of those in sight, and as many at the end.
export function foldFarEntries(most = 300, near = 60) {
  const entries = [...root.querySelectorAll(".entries > [data-seq]")];
  // The page holds still while a question is open.
  if (entries.length <= most || root.querySelector(".approval.pending")) return;
  const lastAbove = (y) => Math.max(entries.findLastIndex((entry) => entry.offsetParent && topOf(entry) <= y), 0);
  const [first, last] = [lastAbove(0), lastAbove(innerHeight)];
  const [anchor, top] = [entries[first], topOf(entries[first])];
  const inOrder = entries.toSorted((a, b) => span(a)[0] - span(b)[0]);
  const kept = [
    ...entries.slice(Math.max(first - near, 0), last + near + 1),
    ...entries.filter((entry) => entry.matches(IN_USE) || getSelection().containsNode(entry, true)),
    ...inOrder.slice(-near),
  ];
  let far = [];
  for (const entry of inOrder) {
    if (!kept.includes(entry)) {
      far.push(entry);
    } else if (far.length) {
      fold(far, far[0] === inOrder[0] ? 0 : span(far[0])[0], kept);
      far = [];
    }
  }
  scrollBy(0, topOf(anchor) - top);
}

function fold(far, after, kept) {
  // An Agent card stays for as long as one of its entries does.
  const gone = far.filter((entry) => !kept.some((each) => entry.contains(each)));
  if (!gone.length) return;
  for (const entry of gone) entry.remove();
  merge(gap(after, Math.max(...gone.map((entry) => span(entry)[1]))));
}

// Builds the same markup as runs/transcript/gap.html.
function gap(after, last) {
  const count = `${(last - after).toLocaleString("en")} event${last - after > 1 ? "s" : ""}`;
  return `<li class="gap" id="gap-${after}-${last}" data-seq="${after}">
    <button type="button" class="button small" data-fill="${location.pathname}/gaps/${after}/${last}">
      Show ${after ? "more" : "earlier"} <span class="muted">${count} hidden</span></button></li>`;
}
