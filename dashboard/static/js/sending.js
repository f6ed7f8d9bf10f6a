// Sends a form in the background. The page stays, so a refusal loses nothing.

const UNREACHED = "That did not reach Hookboard. Check your connection and sign-in, then try again.";

export async function send(form, body) {
  if (form.ariaBusy) return false;
  const problem = form.querySelector("[data-problem]");
  problem.textContent = "";
  form.ariaBusy = "true";
  try {
    const response = await fetch(form.action, {
      method: "POST",
      body: new URLSearchParams(body),
      headers: JSON.parse(document.body.getAttribute("hx-headers")),
      redirect: "error",
      signal: AbortSignal.timeout(30_000),
    });
    const { detail } = await response.json();
    if (!response.ok) problem.textContent = detail;
    return response.ok;
  } catch {
    problem.textContent = UNREACHED;
    return false;
  } finally {
    form.ariaBusy = null;
  }
}
