// Copies the commands of "Use in your terminal".

for (const button of document.querySelectorAll("#terminal button")) {
  button.addEventListener("click", async () => {
    const command = button.previousElementSibling;
    const label = button.querySelector("span");
    getSelection().selectAllChildren(command);
    try {
      await navigator.clipboard.writeText(command.textContent);
      label.textContent = "Copied";
    } catch {
      // Browsers offer the clipboard only over https and on localhost.
      label.textContent = "Press Ctrl+C";
    }
  });
  button.addEventListener("blur", () => (button.querySelector("span").textContent = "Copy"));
}
