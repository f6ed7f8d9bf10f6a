// Added to each page that long_run.py opens, before the page's own scripts.

const nextFrame = () => new Promise(requestAnimationFrame);
const probe = (globalThis.probe = { connected: false, after: 0 });

globalThis.WebSocket = class extends WebSocket {
  constructor(url) {
    super(url);
    if (!String(url).includes("/ws/runs/")) return;
    probe.after = Number(new URL(url).searchParams.get("after"));
    this.addEventListener("message", ({ data }) => {
      probe.connected = true;
      probe.after = Number(/"after": ?(\d+)/.exec(data.slice(0, 80))?.[1] ?? probe.after);
    });
  }
};

// Milliseconds from the start of navigation to the end of the first frame in which it holds.
probe.until = async (holds) => {
  while (!holds()) await nextFrame();
  await nextFrame();
  return performance.now();
};

// The page clicks for itself: Playwright's click first loads and runs a large script of its own.
probe.usable = (async () => {
  await probe.until(() => probe.connected);
  const summary = [...document.querySelectorAll("#entries .call.allowed > details:not([open]) > summary")].at(-1);
  summary.click();
  return probe.until(() => summary.nextElementSibling.firstElementChild);
})();

// Until `recording` is cleared. `pixels` counts upwards only, which the page never does by itself.
probe.record = async () => {
  const seen = { frames: [], longTasks: [], pixels: 0 };
  const tasks = new PerformanceObserver((list) => seen.longTasks.push(...list.getEntries().map((t) => t.duration)));
  tasks.observe({ type: "longtask" });
  let y = scrollY;
  const scrolled = () => ([seen.pixels, y] = [seen.pixels + Math.max(y - scrollY, 0), scrollY]);
  addEventListener("scroll", scrolled);
  const [first, began] = [probe.after, performance.now()];
  probe.recording = true;
  for (let last = await nextFrame(); probe.recording; ) {
    const now = await nextFrame();
    seen.frames.push(now - last);
    last = now;
  }
  tasks.disconnect();
  removeEventListener("scroll", scrolled);
  return { ...seen, events: probe.after - first, seconds: (performance.now() - began) / 1000 };
};
