// Starts Python: in a child process, or on Pyodide.

import { invalid, unavailable } from "./errors.js";
import { Peer } from "./peer.js";
import { connectWasm } from "./wasm.js";

const PROTOCOL = 1;
const START_SECONDS = 60;
const INSTALL =
  "Install libfx for Python 3.11 or later, and give that interpreter as the python option or in FX_PYTHON.";

export const inNode = Boolean(globalThis.process?.versions?.node) && !globalThis.process.browser;

/** What only Node has is loaded only there, so that a page or a bundler never meets it. */
const loadNode = () => (inNode ? import("./node.js") : null);

export function checkBackend(backend) {
  if (!["auto", "native", "wasm"].includes(backend)) throw invalid('backend must be "auto", "native" or "wasm".');
}

export async function startNative(module, python) {
  if (!(python === undefined || typeof python === "string")) throw invalid("python must be an interpreter's path.");
  const node = await loadNode();
  if (!node?.connectChild) throw unavailable('The native backend needs Node. In a browser, use backend: "wasm".');
  python ||= process.env.FX_PYTHON || "python3";
  const peer = new Peer(node.connectChild(python, module));
  const timer = setTimeout(() => peer.end(new Error(`It said nothing for ${START_SECONDS} s.`)), START_SECONDS * 1000);
  try {
    const [protocol, version] = await peer.call("hello");
    if (protocol === PROTOCOL) return peer;
    throw new Error(`It has libfx ${version}, which does not match this package.`);
  } catch (error) {
    await peer.close();
    throw unavailable(`The native backend could not start with ${python}. ${error.how ?? error.message} ${INSTALL}`);
  } finally {
    clearTimeout(timer);
  }
}

export async function startWasm(places) {
  const peer = new Peer(await connectWasm(places, await loadNode()));
  if (inNode) {
    const given = (names) => names.filter((name) => process.env[name]).map((name) => [name, process.env[name]]);
    peer.handlers.set("environment", (_, names) => Object.fromEntries(given(names)));
    await peer.call("copy_environment");
  }
  return peer;
}
