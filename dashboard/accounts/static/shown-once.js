// Copies a token or link that is shown only once.

const box = document.getElementById("shown-once");
const button = document.getElementById("copy");

box.addEventListener("focus", () => box.select());
button.addEventListener("click", async () => {
  box.select();
  const label = button.querySelector("span");
  try {
    await navigator.clipboard.writeText(box.value);
    label.textContent = "Copied";
  } catch {
    // Browsers offer the clipboard only over https and on localhost.
    label.textContent = "Press Ctrl+C";
  }
});
// Otherwise a reload would send the form again, and make another.
history.replaceState(null, "", location.pathname.startsWith("/account") ? "/account" : "/settings/people");
