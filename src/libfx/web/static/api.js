// The server's routes. Paths are relative, so the page works wherever it is mounted.
import { pause } from "./dom.js";

const SILENT_SECONDS = 45; // The server says something every 15.

export function keepToken(token) {
  sessionStorage.setItem("token", token);
}

async function request(path, { headers, ...options } = {}) {
  const token = sessionStorage.getItem("token");
  const authorization = token ? { authorization: `Bearer ${token}` } : {};
  const response = await fetch(path, { ...options, headers: { ...authorization, ...headers } }).catch(() => {
    throw new Error("The server cannot be reached.");
  });
  if (response.ok) return response;
  if (response.status === 401) dispatchEvent(new Event("unauthorized"));
  const body = await response.json().catch(() => null);
  throw Object.assign(new Error(body?.error?.message ?? `The server said ${response.status}.`), { status: response.status });
}

/** A number keeps its digits, where the browser can, since an order's id may not fit a double. */
function parse(text) {
  const exact = (_, value, { source } = {}) =>
    Number.isInteger(value) && !Number.isSafeInteger(value) && JSON.rawJSON ? JSON.rawJSON(source) : value;
  return JSON.parse(text, exact);
}

export async function get(path) {
  return parse(await (await request(path)).text());
}

export function post(path, body) {
  return request(path, { method: "POST", headers: { "content-type": "application/json" }, body: JSON.stringify(body) });
}

/** Gives each event once, through any number of lost connections, until `signal` aborts or the server refuses. */
export async function follow(path, { signal, onEvent, onConnection }) {
  const headers = { accept: "text/event-stream" };
  for (let delay = 0.25; !signal.aborted; delay = Math.min(delay * 2, 5)) {
    // A browser allows six connections to a host, so a tab that nobody sees gives its own up.
    while (document.hidden) await new Promise((resolve) => addEventListener("visibilitychange", resolve, { once: true }));
    const attempt = new AbortController();
    const drop = () => attempt.abort();
    addEventListener("visibilitychange", drop, { signal: attempt.signal });
    try {
      const response = await request(path, { headers, signal: AbortSignal.any([signal, attempt.signal]) });
      onConnection(true);
      for await (const { id, data } of frames(response, drop)) {
        if (!id || signal.aborted) continue; // After an error, the next attempt's status says what to do.
        headers["last-event-id"] = id;
        delay = 0.125;
        onEvent(parse(data));
      }
    } catch (error) {
      if (error.status < 500 && error.status !== 429) throw error;
    } finally {
      drop();
    }
    if (!signal.aborted && !document.hidden) onConnection(false);
    await pause(delay);
  }
}

async function* frames(response, onSilence) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  for (let rest = ""; ; ) {
    const timer = setTimeout(onSilence, SILENT_SECONDS * 1000);
    const { value, done } = await reader.read().finally(() => clearTimeout(timer));
    if (done) return;
    const whole = (rest + value).split("\n\n");
    rest = whole.pop();
    for (const frame of whole) {
      const [, id, data] = frame.match(/^id: (\S+)\ndata: (.*)$/s) ?? [];
      yield { id, data };
    }
  }
}
