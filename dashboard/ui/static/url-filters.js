// Folds unused filters away on a phone, and keeps blank ones out of the URL.

const filters = document.querySelector(".url-filters");
const phone = matchMedia("(max-width: 720px)");
const fold = () => (filters.open = !(phone.matches && "unused" in filters.dataset));

fold();
phone.addEventListener("change", fold);
filters.querySelector("form").addEventListener("formdata", ({ formData }) => {
  for (const [name, value] of [...formData]) if (!value) formData.delete(name);
});

// A week's link knows only the filters that were applied, not those chosen since.
filters.addEventListener("click", (event) => {
  const week = event.target.closest("[data-week]");
  if (!week) return;
  const days = new URL(week.href).searchParams;
  const chosen = new URLSearchParams(new FormData(filters.querySelector("form")));
  for (const name of ["since", "until"]) chosen.set(name, days.get(name));
  week.search = chosen;
});
