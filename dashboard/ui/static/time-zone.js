// Tells the server the reader's time zone. The one page that was made without it is asked for again.
{
  const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
  const cookie = `hookboard_time_zone=${zone}`;
  const isKnown = () => document.cookie.split("; ").includes(cookie);
  const { shownIn, method } = document.currentScript.dataset;

  if (zone && !isKnown()) {
    document.cookie = `${cookie}; path=/; max-age=31536000; samesite=lax`;
    if (isKnown() && zone !== shownIn && method === "GET") location.reload();
  }
}
