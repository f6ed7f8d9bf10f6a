// Posts a form with fetch. The page stays, so an error loses nothing that was typed.

const UNREACHED = "That did not reach Hookboard. Check your connection and sign-in, then try again.";

export async function send(form, body) {
  if (form.ariaBusy) return false;
  const problem = form.querySelector("[data-problem]");
  problem.textContent = "";
  form.ariaBusy = "true";
  const hasFiles = body instanceof FormData && Boolean(body.get("attachments")?.name);
  try {
    const response = await fetch(form.action, {
      method: "POST",
      body: hasFiles ? body : new URLSearchParams(body),
      headers: { ...JSON.parse(document.body.getAttribute("hx-headers")), Accept: "application/json" },
      redirect: "error",
      signal: AbortSignal.timeout(hasFiles ? 600_000 : 30_000),
    });
    const reply = await response.json();
    if (!response.ok) problem.textContent = reply.detail;
    return response.ok && reply;
  } catch {
    problem.textContent = UNREACHED;
    return false;
  } finally {
    form.ariaBusy = null;
  }
}
