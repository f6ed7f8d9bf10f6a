// Folds unused filters away on a phone, and keeps blank ones out of the address.

const filters = document.querySelector(".address");
const phone = matchMedia("(max-width: 720px)");
const fold = () => (filters.open = !(phone.matches && "unused" in filters.dataset));

fold();
phone.addEventListener("change", fold);
filters.querySelector("form").addEventListener("formdata", ({ formData }) => {
  for (const [name, value] of [...formData]) if (!value) formData.delete(name);
});
