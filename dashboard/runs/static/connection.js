// The run's socket. It reconnects from the last event that the page has.

const SILENCE_MS = 10_000; // The server speaks every few seconds.
const LONGEST_PAUSE_MS = 5_000;
const NOT_FOUND = 4404;

export function watch(path, after, { onFrame, onStatus }) {
  let failures = 0;

  function connect() {
    const url = new URL(`${path}?view=page&after=${after}`, location.href);
    url.protocol = url.protocol.replace("http", "ws");
    const socket = new WebSocket(url);
    let silence = setTimeout(lost, SILENCE_MS);

    function lost() {
      clearTimeout(silence);
      socket.onmessage = socket.onclose = null;
      socket.close();
      onStatus(false);
      setTimeout(connect, Math.min(250 * 2 ** failures++, LONGEST_PAUSE_MS));
    }

    // The run was deleted, or this person may no longer see it.
    socket.onclose = ({ code }) => (code === NOT_FOUND ? location.reload() : lost());
    socket.onmessage = ({ data }) => {
      clearTimeout(silence);
      silence = setTimeout(lost, SILENCE_MS);
      failures = 0;
      onStatus(true);
      const frame = JSON.parse(data);
      onFrame(frame);
      after = frame.after ?? after;
    };
  }

  connect();
}
