// fx's shell, on a terminal of the host's.

import { checkBackend, inNode, startNative } from "./backends.js";
import { FxError, invalid, optional, optionsOf } from "./errors.js";
import { splitOptions } from "./tools.js";

export async function createFxTerminal(given) {
  const { terminal, backend = "auto", python, ...options } = optionsOf(given);
  checkBackend(backend);
  if (backend === "wasm" || (backend === "auto" && !inNode)) {
    const remedy = "Run it in Node, and carry its text to the page over a WebSocket.";
    throw new FxError(`The shell needs the native backend. ${remedy}`, "FX_BACKEND_UNSUPPORTED");
  }
  if (typeof terminal?.write !== "function")
    throw invalid("terminal needs write(text), cols and rows. See xtermAdapter.");
  const { json, offer } = splitOptions({ ...options, env: { ...terminal.env, ...options.env } });
  const peer = await startNative("fx.cli.js_terminal", python);
  offer(peer);
  peer.handlers.set("draw", async (_, text) => void (await terminal.write(text)));
  const decoder = new TextDecoder();
  const write = (data) =>
    peer.notify("write", typeof data === "string" ? data : decoder.decode(data, { stream: true }));
  const resize = (cols, rows) => optional(peer.call("resize", cols, rows).then(() => {}));
  const subscriptions = [];
  const close = () => {
    const closed = peer.close();
    for (const undo of subscriptions) if (typeof undo === "function") undo();
    return closed;
  };
  try {
    await peer.call("create_terminal", terminal.cols, terminal.rows, json);
    subscriptions.push(terminal.onData?.(write));
    subscriptions.push(terminal.onResize?.(resize));
  } catch (error) {
    await close();
    throw error;
  }
  resize(terminal.cols, terminal.rows); // It may have changed while Python started.
  return {
    interactive: optional(peer.call("interactive").then(() => {})),
    exited: optional(peer.call("exited").finally(close)),
    sessionId: () => peer.call("session_id"),
    write,
    resize,
    abort: () => peer.notify("abort"),
  };
}

/** Its writes resolve once xterm.js has parsed them, so a slow screen holds the shell's output back. */
export function xtermAdapter(xterm) {
  const undoing = (subscription) => () => subscription.dispose();
  return {
    env: { TERM_PROGRAM: "xterm.js" }, // It tells the shell how rows are wrapped at a resize.
    get cols() {
      return xterm.cols;
    },
    get rows() {
      return xterm.rows;
    },
    write: (text) => new Promise((resolve) => xterm.write(text, resolve)),
    onData: (callback) => undoing(xterm.onData(callback)),
    onResize: (callback) => undoing(xterm.onResize(({ cols, rows }) => callback(cols, rows))),
  };
}
