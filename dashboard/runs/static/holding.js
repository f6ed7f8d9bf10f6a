// Keeps routine frames back while the reader scrolls, since taking one in makes the page stutter.

import { isFollowing } from "./following.js";

const REST_MS = 120;
const LONGEST_MS = 1_000;

// Only a frame of the agent's own work comes without the run's state.
const isRoutine = (frame) => frame.type === "draft" || !("state" in frame.slots);

export function holdWhileScrolling(apply) {
  const held = [];
  let resting, overdue;

  function release() {
    clearTimeout(overdue);
    if (held.length) apply(held.splice(0));
  }

  function moved() {
    clearTimeout(resting);
    resting = setTimeout(() => {
      resting = undefined;
      release();
    }, REST_MS);
  }

  for (const input of ["wheel", "touchmove"]) addEventListener(input, moved, { passive: true });
  // Catches scrolling by keys or the scrollbar, but not that of a page which follows the run.
  addEventListener("scroll", () => isFollowing() || moved(), { passive: true });

  function take(frame) {
    held.push(frame);
    if (!resting || !isRoutine(frame)) release();
    else if (held.length === 1) overdue = setTimeout(release, LONGEST_MS);
  }

  return { take, release };
}
