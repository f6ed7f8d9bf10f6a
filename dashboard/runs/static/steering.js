// The mode switch, Cancel, Withdraw and Revoke. Their effects come back through the socket.

import { send } from "../ui/sending.js";

document.addEventListener("submit", (event) => {
  if (!event.target.matches("[data-background]")) return;
  event.preventDefault();
  send(event.target, new FormData(event.target, event.submitter));
});
