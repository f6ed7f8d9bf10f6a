// The system's colour scheme, unless the person has picked the other one.
{
  const root = document.documentElement;
  const system = () => (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light");
  if (localStorage.theme) root.dataset.theme = localStorage.theme;

  document.addEventListener("click", (event) => {
    if (!event.target.closest("[data-theme-toggle]")) return;
    const next = (root.dataset.theme ?? system()) === "dark" ? "light" : "dark";
    if (next === system()) {
      delete root.dataset.theme;
      localStorage.removeItem("theme");
    } else {
      localStorage.theme = root.dataset.theme = next;
    }
  });
}
