// Sends the form that waited for a sign-in.

document.getElementById("send-held-form").click();
