// Keeps the transcript's end in sight, unless the reader has scrolled away from it.

const SLACK_PX = 80;
const end = document.getElementById("transcript-end");
const button = document.getElementById("to-latest");
const below = () => end.getBoundingClientRect().top - innerHeight;

let following = false;
let lastY = scrollY;

export function toEnd() {
  following = true;
  if (below() > -SLACK_PX / 2) scrollBy(0, below() + SLACK_PX / 2);
  lastY = scrollY;
}

export function stopFollowing() {
  following = false;
}

export function whileFollowing(change) {
  noteScrolling();
  change();
  if (following) toEnd();
}

function noteScrolling() {
  // A transcript that shrinks scrolls up too, but leaves its end in sight.
  if (scrollY < lastY && below() > 0) following = false;
  else if (scrollY >= lastY && below() <= 0) following = true;
  lastY = scrollY;
}

addEventListener("scroll", noteScrolling, { passive: true });
button.addEventListener("click", toEnd);
// Opening a card is reading it.
document.getElementById("entries").addEventListener("click", ({ target }) => {
  if (target.closest("summary, button")) stopFollowing();
});
new IntersectionObserver(() => (button.hidden = below() < SLACK_PX), {
  rootMargin: `100000px 0px ${SLACK_PX}px`,
}).observe(end);
