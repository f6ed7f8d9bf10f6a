// "/" goes to the page's search: a run's own, else the one over all transcripts.

addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.target.closest("input, textarea, select")) return;
  const boxes = [...document.querySelectorAll("[data-search]")];
  const box = boxes.findLast((each) => each.offsetParent);
  if (!box) return;
  event.preventDefault();
  box.focus();
  box.click();
});
