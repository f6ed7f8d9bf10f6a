// The side tabs. The chosen one is kept in the address.

const tabs = [...document.querySelectorAll("#side [role=tab]")];
const nameOf = (tab) => tab.id.replace("tab-", "");

function show(chosen) {
  for (const tab of tabs) {
    tab.ariaSelected = String(tab === chosen);
    tab.tabIndex = tab === chosen ? 0 : -1;
    document.getElementById(tab.getAttribute("aria-controls")).hidden = tab !== chosen;
  }
}

function choose(tab) {
  show(tab);
  tab.focus();
  const url = new URL(location.href);
  url.searchParams.set("tab", nameOf(tab));
  history.replaceState(null, "", url);
}

tabs.forEach((tab, index) => {
  tab.addEventListener("click", () => choose(tab));
  tab.addEventListener("keydown", ({ key }) => {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[key];
    if (step) choose(tabs.at((index + step) % tabs.length));
  });
});

show(tabs.find((tab) => nameOf(tab) === new URLSearchParams(location.search).get("tab")) ?? tabs[0]);
