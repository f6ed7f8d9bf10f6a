// On every page: a breadcrumb leads back to its list with the filters last used in this tab.

const key = (path) => `filters ${path}`;

if (document.querySelector(".url-filters")) sessionStorage.setItem(key(location.pathname), location.search);
for (const link of document.querySelectorAll("a.breadcrumb")) {
  if (!link.search) link.search = sessionStorage.getItem(key(link.pathname)) ?? "";
}
