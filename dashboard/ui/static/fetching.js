// HTML from the dashboard. A redirect means that the sign-in has ended.

export async function fetchHtml(url) {
  const response = await fetch(url, { redirect: "error" });
  if (!response.ok) throw new Error(`${url} answered ${response.status}`);
  return response.text();
}

export function parse(html) {
  return Object.assign(document.createElement("template"), { innerHTML: html }).content;
}
