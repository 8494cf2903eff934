import { fromBase64, toBase64 } from "./bytes.js";
import { optionsOf } from "./errors.js";
import { Turn, parsed } from "./turn.js";

export class Session {
  history = [];
  #peer;
  #handle;

  constructor(peer, id, options) {
    this.id = id;
    this.#peer = peer;
    peer.notify("session", (this.#handle = peer.handle()), id, options);
  }

  prompt(input, options) {
    return new Turn(this.#peer, this.#handle, "prompt", [encoded(input)], options);
  }

  resume(options) {
    return new Turn(this.#peer, this.#handle, "resume", [], options);
  }

  compact(options) {
    const { focus = "", ...rest } = optionsOf(options);
    return new Turn(this.#peer, this.#handle, "compact", [focus], rest);
  }

  async steer(input, options) {
    return this.#invoke("steer", [encoded(input)], { message_id: optionsOf(options).messageId });
  }

  async cancel() {
    await this.#invoke("cancel");
  }

  resolveInterrupt(id, approved, message = "") {
    return this.#invoke("resolve_interrupt", [id, approved, message]);
  }

  stream(cursor = 0) {
    return parsed(this.#peer.lines("follow_session", this.#handle, cursor));
  }

  async snapshot() {
    const snapshot = await this.#invoke("snapshot");
    return { ...snapshot, interrupts: snapshot.interrupts.map((each) => ({ type: "interrupt_raised", ...each })) };
  }

  async messages(options) {
    const { before, limit } = optionsOf(options);
    return this.#invoke("messages", [], { before, limit });
  }

  async checkpoint() {
    return fromBase64(await this.#invoke("checkpoint"));
  }

  async remove() {
    await this.#invoke("remove");
  }

  async setModel(model) {
    await this.#peer.call("set_model", this.#handle, model);
  }

  setMode(mode) {
    return this.setConfigOption("mode", mode);
  }

  async setConfigOption(key, value) {
    await this.#invoke("set_config_option", [key, typeof value === "boolean" ? String(value) : value]);
  }

  #invoke(method, args = [], named = {}) {
    return this.#peer.call("invoke", this.#handle, method, args, named);
  }
}

/** An image keeps only its data: Python would read a `file`, and a prompt may come straight from a web request. */
function encoded(input) {
  const block = (each) =>
    each?.type === "image" ? { type: "image", data: toBase64(each.data), mime_type: each.mimeType } : each;
  return Array.isArray(input) ? input.map(block) : block(input);
}
