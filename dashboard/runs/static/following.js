// Keeps the transcript's end in sight, unless the reader has scrolled away from it.

const SLACK_PX = 80;
const HEADER_PX = 120;
const question = () => document.querySelector(".approval.pending");
const end = document.getElementById("transcript-end");
const button = document.getElementById("to-latest");
const below = () => end.getBoundingClientRect().top - innerHeight;

let following = false;
let lastY = scrollY;

export const isFollowing = () => following;

export function toEnd() {
  following = true;
  if (below() > -SLACK_PX / 2) scrollBy(0, below() + SLACK_PX / 2);
  lastY = scrollY;
}

// As far down as leaves the top of the first open question in sight.
export function toQuestion() {
  toEnd();
  const card = question()?.closest(".call");
  if (card?.getBoundingClientRect().top < HEADER_PX) card.scrollIntoView();
  lastY = scrollY;
}

export function stopFollowing() {
  following = false;
}

export function whileFollowing(change) {
  noteScrolling();
  const wasAsking = question();
  const isTyping = document.activeElement.matches("#message") && below() <= SLACK_PX;
  change();
  // The page holds still while a question is open, unless that would push the message box away.
  if (isTyping) toEnd();
  else if (following && !question()) toEnd();
  else if (following && !wasAsking) toQuestion();
}

function noteScrolling() {
  // A transcript that shrinks scrolls up too, but leaves its end in sight.
  if (scrollY < lastY && below() > 0) following = false;
  else if (scrollY >= lastY && below() <= 0) following = true;
  lastY = scrollY;
}

addEventListener("scroll", noteScrolling, { passive: true });
button.addEventListener("click", toEnd);
// A reader who opens a card wants to read it, so the page stops following.
document.getElementById("entries").addEventListener("click", ({ target }) => {
  if (target.closest("summary, button") && !target.closest(".approval")) stopFollowing();
});
new IntersectionObserver(() => (button.hidden = below() < SLACK_PX), {
  rootMargin: `100000px 0px ${SLACK_PX}px`,
}).observe(end);
