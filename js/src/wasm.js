// libfx on Pyodide, in the host's own thread. Agents share one interpreter, since it takes seconds to start.

import { FxError, unavailable } from "./errors.js";

const EMPTY_MODULE = Uint8Array.of(0, 97, 115, 109, 1, 0, 0, 0);
const GLUE = `
from libfx.host_js.bridge import Bridge
from libfx.host_js.peer import Peer

def connect(send):
    Bridge(peer := Peer(send))
    return peer.receive

connect`;

/** How to reach the files from a page. `node.js` has the same three functions. */
const web = {
  locate: (place) => new URL(place, globalThis.location?.href),
  read: async (url) => new Uint8Array(await (await fetched(url)).arrayBuffer()),
  async findPyodide(folder) {
    const here = import.meta.url; // Not inline, or a bundler would take the folder for a file to copy.
    folder ??= new URL("../../pyodide/", here);
    // Pyodide would wait for ever for a module that it cannot compile.
    const files = ["pyodide.asm.wasm", "python_stdlib.zip"].map((name) => fetched(new URL(name, folder), "HEAD"));
    const [{ headers, url }] = await Promise.all(files);
    if (headers.get("content-type") !== "application/wasm") throw new Error(`${url} is not served as application/wasm`);
    return { folder, indexURL: folder.href };
  },
};

const interpreters = new Map();

export async function connectWasm({ pyodideUrl, libfxUrl }, node) {
  const key = `${pyodideUrl} ${libfxUrl}`;
  const forget = () => interpreters.delete(key);
  if (!interpreters.has(key)) interpreters.set(key, load(node?.read ? node : web, pyodideUrl, libfxUrl, forget));
  const { connect, losers } = await interpreters.get(key).catch((error) => {
    forget();
    const reason = error.message.trim().split("\n").at(-1).replace(/\.$/, "");
    throw unavailable(`The wasm backend could not start: ${reason}. ${remedy(error, node)}`, error);
  });
  return (receive, lose) => {
    // Python's lines are heard later, so that the host's functions never run inside its stack.
    const deliver = connect((line) => queueMicrotask(() => receive(line)));
    losers.add(lose);
    return { send: deliver, close: () => (losers.delete(lose), deliver.destroy()) };
  };
}

function remedy(error, node) {
  if (node) return "Install this package from its tarball, with its dependency pyodide.";
  if (error.name === "CompileError") return "Allow 'wasm-unsafe-eval' in the page's Content-Security-Policy.";
  return "Serve the pyodide package's folder and dist/libfx.zip, and give their addresses as pyodideUrl and libfxUrl.";
}

async function load(files, pyodideUrl, libfxUrl, forget) {
  await WebAssembly.compile(EMPTY_MODULE); // A Content-Security-Policy may forbid it.
  const zip = libfxUrl ? files.locate(libfxUrl) : new URL("../dist/libfx.zip", import.meta.url);
  const given = pyodideUrl && files.locate(String(pyodideUrl).replace(/\/?$/, "/"));
  const [{ folder, indexURL }, archive] = await Promise.all([files.findPyodide(given), files.read(zip)]);
  const { loadPyodide } = await import(/* webpackIgnore: true */ /* @vite-ignore */ `${folder}pyodide.mjs`);
  // With packageBaseUrl, Pyodide knows of no CDN.
  const pyodide = await loadPyodide({ indexURL, packageBaseUrl: indexURL, stdin: () => null });
  pyodide.unpackArchive(new Uint8Array(archive), "zip", { extractDir: pyodide.pyimport("site").getsitepackages()[0] });
  loosenTimers(pyodide.pyimport("pyodide.webloop"));
  const losers = new Set();
  pyodide._api.on_fatal = (cause) => {
    forget();
    const message = "Pyodide has crashed. What was persisted is kept: create another agent, and resume().";
    for (const lose of losers) lose(new FxError(message, "FX_BACKEND_EXITED", { cause }));
  };
  return { connect: pyodide.runPython(GLUE), losers };
}

/** Pyodide never clears a timer that Python cancels, so each request's timeout would keep Node running for minutes. */
function loosenTimers(webloop) {
  const schedule = webloop.scheduleCallback;
  webloop.scheduleCallback = (callback, ms) =>
    void (ms > 2 ? setTimeout(callback, ms).unref?.() : schedule(callback, ms));
}

async function fetched(url, method = "GET") {
  const response = await fetch(url, { method });
  if (!response.ok) throw new Error(`${url} gave HTTP ${response.status}`);
  return response;
}
