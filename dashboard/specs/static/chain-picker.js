// Ticking and ordering hooks. The order on the page is the order that is submitted.

function announce(link) {
  const links = [...link.parentElement.children];
  const place = link.closest("[data-ticked]")
    ? `is hook ${links.indexOf(link) + 1} of ${links.length}`
    : "is not in the chain";
  link.closest(".picker").querySelector("[role=status]").textContent = `${link.dataset.hook} ${place}`;
}

document.addEventListener("change", ({ target }) => {
  if (!target.matches("[data-tick]")) return;
  const link = target.closest(".link");
  const picker = link.closest(".picker");
  if (target.checked) picker.querySelector("[data-ticked]").append(link);
  else picker.querySelector("[data-offered]").prepend(link);
  target.focus();
  announce(link);
});

document.addEventListener("click", ({ target }) => {
  const button = target.closest("[data-move]");
  if (!button) return;
  const link = button.closest(".link");
  // The neighbour moves, so that the button keeps the focus.
  const { previousElementSibling: above, nextElementSibling: below } = link;
  if (button.dataset.move === "up" && above) link.after(above);
  if (button.dataset.move === "down" && below) link.before(below);
  announce(link);
});

let dragged = null;

document.addEventListener("dragstart", (event) => {
  dragged = event.target.matches?.(".grip") ? event.target.closest(".link") : null;
  if (dragged) event.dataTransfer.setDragImage(dragged, dragged.offsetWidth - 20, 20);
});

document.addEventListener("dragover", (event) => {
  const link = event.target.closest?.("[data-ticked] > .link");
  if (!dragged || !link) return;
  event.preventDefault();
  if (link === dragged) return;
  const { top, height } = link.getBoundingClientRect();
  link[event.clientY < top + height / 2 ? "before" : "after"](dragged);
});

document.addEventListener("dragend", () => {
  if (dragged) announce(dragged);
  dragged = null;
});
