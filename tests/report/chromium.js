// Drives headless Chromium over its debugging pipe: real keys, real history, and any window's size.
const { spawn } = require("node:child_process");

const FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync", "--disable-background-networking",
  "--disable-component-update", "--user-data-dir=profile", "--remote-debugging-pipe",
  // Back must rebuild the page, as it does for a file that has left the browser's memory.
  "--disable-features=BackForwardCache"];
const KEY_CODES = { Tab: 9, Enter: 13, ArrowUp: 38, ArrowDown: 40 };

function connect(program, onEvent) {
  const browser = spawn(program, process.getuid() === 0 ? [...FLAGS, "--no-sandbox"] : FLAGS, { stdio: ["ignore", "ignore", "ignore", "pipe", "pipe"] });
  const replies = new Map();
  let unread = "";
  browser.stdio[4].setEncoding("utf8").on("data", (data) => {
    const messages = (unread + data).split("\0");
    unread = messages.pop();
    for (const message of messages.map(JSON.parse)) (replies.get(message.id) ?? onEvent)(message);
  });
  return (method, params, sessionId) => new Promise((resolve, reject) => {
    const id = replies.size + 1;
    replies.set(id, ({ result, error }) => (error ? reject(new Error(`${method}: ${error.message}`)) : resolve(result)));
    browser.stdio[3].write(`${JSON.stringify({ id, method, params, sessionId })}\0`);
  });
}

async function openTab(program) {
  const complaints = [];
  let onLoad = () => {};
  const call = connect(program, ({ method, params }) => {
    if (method === "Page.loadEventFired") onLoad();
    if (["Runtime.exceptionThrown", "Runtime.consoleAPICalled", "Log.entryAdded"].includes(method)) complaints.push(JSON.stringify(params));
  });
  const { targetId } = await call("Target.createTarget", { url: "about:blank" });
  const { sessionId } = await call("Target.attachToTarget", { targetId, flatten: true });
  const send = (method, params) => call(method, params, sessionId);
  for (const domain of ["Page", "Runtime", "Log"]) await send(`${domain}.enable`);

  // Calls a function in the page, and gives its result once the charts have been drawn.
  async function run(action, ...values) {
    const drawn = "new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))";
    const { result, exceptionDetails } = await send("Runtime.evaluate",
      { expression: `${drawn}.then(() => (${action})(...${JSON.stringify(values)}))`, awaitPromise: true, returnByValue: true });
    if (exceptionDetails) throw new Error(exceptionDetails.exception.description);
    return result.value;
  }

  async function load(method, params) {
    const loaded = new Promise((resolve) => { onLoad = resolve; });
    await send(method, params);
    await loaded;
  }

  // A script's own history.back() may take its page away before it has replied.
  async function back() {
    const { currentIndex, entries } = await send("Page.getNavigationHistory");
    await load("Page.navigateToHistoryEntry", { entryId: entries[currentIndex - 1].id });
  }

  async function press(key) {
    const event = { key, windowsVirtualKeyCode: KEY_CODES[key] };
    await send("Input.dispatchKeyEvent", { ...event, type: "keyDown", text: key === "Enter" ? "\r" : undefined });
    await send("Input.dispatchKeyEvent", { ...event, type: "keyUp" });
  }

  return {
    complaints, send, run, press, back,
    open: (file) => load("Page.navigate", { url: `file://${process.cwd()}/${file}` }),
    type: (text) => send("Input.insertText", { text }),
    resize: (width) => send("Emulation.setDeviceMetricsOverride", { width, height: 900, deviceScaleFactor: 1, mobile: false }),
    close: () => call("Browser.close"),
  };
}

module.exports = { openTab };
