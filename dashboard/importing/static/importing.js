// Keeps a preview from being applied once its source has changed.

const source = document.querySelector("[data-source]");
const unsent = source.querySelector("[data-unsent]");

for (const type of ["input", "reset"]) {
  source.addEventListener(type, () => {
    document.querySelector("[data-apply]")?.toggleAttribute("disabled", true);
    document.querySelector("[data-stale]")?.toggleAttribute("hidden", false);
  });
}

source.addEventListener("htmx:afterRequest", ({ detail }) => {
  unsent.hidden = Boolean(detail.successful);
  if (detail.successful) document.querySelector("#preview").focus();
});
