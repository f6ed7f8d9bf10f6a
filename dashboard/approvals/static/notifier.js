// A service worker that only opens a notification's page. It controls no page and caches nothing.

addEventListener("notificationclick", (event) => {
  event.notification.close();
  event.waitUntil(clients.openWindow(event.notification.data));
});
