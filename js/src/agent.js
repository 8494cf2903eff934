import { checkBackend, inNode, startNative, startWasm } from "./backends.js";
import { toBase64 } from "./bytes.js";
import { FxError, invalid, optional, optionsOf, toWire, unavailable } from "./errors.js";
import { offerFetch } from "./fetching.js";
import { Session } from "./session.js";
import { checkFunctions, splitOptions } from "./tools.js";

export const local = (dir) => ({ kind: "local", dir });

export const memory = () => ({ kind: "memory" });

export async function createFxAgent(options) {
  options = optionsOf(options);
  const { backend = "auto", python, pyodideUrl, libfxUrl, fetch, persistence, checkpoint, ...rest } = options;
  const { json, offer } = splitOptions(rest);
  checkBackend(backend);
  checkFunctions({ fetch });
  checkPersistence(persistence, json.durability);
  Object.assign(json, {
    checkpoint: checkpoint == null ? undefined : toBase64(checkpoint),
    persistence: !!persistence,
  });

  const [chosen, peer] = await start(backend, options);
  offer(peer);
  peer.handlers.set("persistence", async (_, method, ...args) => {
    const answer = await persistence[method](...args);
    return method === "load" || method === "list" ? answer : null;
  });
  if (fetch || chosen === "wasm") offerFetch(peer, fetch ?? ((...args) => globalThis.fetch(...args)));
  if (chosen === "wasm") json.durability ??= memory();
  try {
    return new Agent(peer, chosen, await peer.call("create_agent", { ...json, fetch: peer.handlers.has("fetch") }));
  } catch (error) {
    await peer.close();
    throw error;
  }
}

async function start(backend, options) {
  const needsDisk = options.durability?.kind === "local";
  let refusal;
  if (backend === "native" || (backend === "auto" && inNode)) {
    try {
      return ["native", await startNative("libfx.host_js", options.python)];
    } catch (error) {
      if (backend === "native" || needsDisk || error.code !== "FX_BACKEND_UNAVAILABLE") throw error;
      refusal = error;
    }
  }
  if (needsDisk) {
    throw new FxError("The wasm backend has no disk for local(). Give it a persistence.", "FX_BACKEND_UNSUPPORTED");
  }
  const peer = await startWasm(options).catch((error) => {
    throw refusal ? unavailable(`${refusal.message} ${error.message}`, error) : error;
  });
  if (refusal) {
    const event = { type: "backend.fallback", timestamp: Date.now() / 1000, error: toWire(refusal) };
    optional((async () => options.onEvent?.(event))());
  }
  return ["wasm", peer];
}

function checkPersistence(persistence, durability) {
  if (persistence == null) return;
  if (durability) throw invalid("Give durability or persistence, not both.");
  if (!["load", "append", "list", "remove"].every((method) => typeof persistence[method] === "function")) {
    throw invalid("persistence needs the methods load, append, list and remove.");
  }
}

const newId = () => Array.from(crypto.getRandomValues(new Uint8Array(10)), hex).join("");

const hex = (byte) => byte.toString(16).padStart(2, "0");

class Agent {
  sessionId = newId();
  #peer;
  #own;

  constructor(peer, backend, name) {
    this.#peer = peer;
    this.backend = backend;
    this.name = name;
  }

  session(id = newId(), options) {
    return new Session(this.#peer, id, optionsOf(options));
  }

  prompt(input, options) {
    return (this.#own ??= this.session(this.sessionId)).prompt(input, options);
  }

  checkpoint() {
    return this.session(this.sessionId).checkpoint();
  }

  async newSessionId() {
    return newId();
  }

  async openSession(id, options) {
    const session = this.session(id ?? null, options);
    session.history = (await session.snapshot()).messages;
    return session;
  }

  async listSessions(options) {
    const { after, ...rest } = optionsOf(options);
    return this.#peer.call("list_sessions", { ...rest, after: after && [after.updatedAt, after.id] });
  }

  async close(options) {
    const { timeout = null } = optionsOf(options);
    try {
      await this.#peer.call("close", timeout);
    } catch (error) {
      if (!["FX_AGENT_CLOSED", "FX_BACKEND_EXITED"].includes(error.code)) throw error;
    }
    await this.#peer.close();
  }
}
