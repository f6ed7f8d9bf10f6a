// The files chosen for a launch or a message. A second choice adds to the first.

const input = document.getElementById("field-attachments");
const list = input.parentElement.querySelector("[data-chosen]");
let chosen = [];

function choose(files) {
  chosen = files;
  const transfer = new DataTransfer();
  for (const file of files) transfer.items.add(file);
  input.files = transfer.files;
  list.replaceChildren(...files.map(entry));
  const { maxFiles, maxBytes, limits } = input.dataset;
  const bytes = files.reduce((sum, file) => sum + file.size, 0);
  const isOver = files.length > Number(maxFiles) || bytes > Number(maxBytes);
  input.setCustomValidity(isOver ? `A message takes up to ${limits}. Remove some.` : "");
  if (isOver) input.reportValidity();
}

function entry(file) {
  const button = document.createElement("button");
  Object.assign(button, { type: "button", className: "button small", textContent: `${file.name} ×` });
  button.ariaLabel = `Remove ${file.name}`;
  button.addEventListener("click", () => {
    forget([file]);
    input.focus();
  });
  const item = document.createElement("li");
  item.append(button);
  return item;
}

export const attached = () => chosen;
export const forget = (files) => choose(chosen.filter((file) => !files.includes(file)));

input.addEventListener("change", () => choose([...chosen, ...input.files]));
choose([...input.files]);
