// Folding diffs, opening the push form, and keeping the chosen file in view.

const diffs = [...document.querySelectorAll(".file-diff")];
const foldAll = document.querySelector("[data-fold-all]");
const anyOpen = () => diffs.some((diff) => diff.open);

if (foldAll) {
  const label = () => (foldAll.textContent = anyOpen() ? "Fold all" : "Unfold all");
  foldAll.addEventListener("click", () => {
    const open = !anyOpen();
    for (const diff of diffs) diff.open = open;
  });
  document.addEventListener("toggle", label, true);
  label();
}

const pushForm = document.getElementById("push");
const pushButton = document.querySelector('[aria-controls="push"]');
function showPushForm(shown) {
  pushForm.hidden = !shown;
  pushButton?.setAttribute("aria-expanded", shown);
  (shown ? pushForm.elements.branch : pushButton)?.focus();
}
pushButton?.addEventListener("click", () => showPushForm(pushForm.hidden));
pushForm?.querySelector("[data-close]").addEventListener("click", () => showPushForm(false));
pushForm?.querySelector("[role=alert]")?.focus();

function unfoldTarget() {
  const target = document.getElementById(location.hash.slice(1));
  if (target instanceof HTMLDetailsElement) target.open = true;
}
addEventListener("hashchange", unfoldTarget);
unfoldTarget();

for (const failure of ["htmx:responseError", "htmx:sendError"]) {
  document.addEventListener(failure, ({ target }) => {
    if (target.matches(".pending")) target.textContent = "This diff did not load. Reload the page.";
  });
}

const chosen = document.querySelector(".file-list [aria-current]");
if (chosen) {
  const list = chosen.closest("ul");
  list.scrollTop = chosen.offsetTop - list.clientHeight / 2;
}
