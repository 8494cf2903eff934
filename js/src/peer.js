// Calls in both directions, between JavaScript and Python. src/libfx/host_js/peer.py describes the messages.

import { FxError, fromWire, invalid, optional, toWire } from "./errors.js";

const LINES_AHEAD = 64;

export class Peer {
  /** What Python may call, by name. Each is given an AbortSignal, and then the call's arguments. */
  handlers = new Map();
  #channel;
  #numbers = 0;
  #awaited = new Map();
  #serving = new Map();
  #ended;
  #keepAlive;
  #closing = false;
  #paused = new Set();
  #collected = new FinalizationRegistry((number) => this.notify("release", number));

  /** `connect(receive, lose)` gives a channel, with `send(line)` and `close()`. */
  constructor(connect) {
    this.#channel = connect(
      (line) => this.#receive(line),
      (error) => this.end(error),
    );
  }

  /** Names an object that Python is about to make, and keeps for as long as the handle lives. */
  handle() {
    const number = ++this.#numbers;
    const handle = { toJSON: () => number };
    this.#collected.register(handle, number);
    return handle;
  }

  notify(name, ...args) {
    this.#write("call", 0, [name, ...args]);
  }

  call(name, ...args) {
    return this.#call(++this.#numbers, [name, ...args]);
  }

  /** The lines that a call gives to its sink, with only a few read ahead. Leaving early cancels the call. */
  async *lines(name, ...args) {
    const number = ++this.#numbers;
    const queue = [];
    let running = true;
    let stir, resume;
    this.handlers.set(`sink${number}`, (_, line) => {
      queue.push(line);
      stir?.();
      if (queue.length < LINES_AHEAD || this.#closing) return;
      return new Promise((resolve) => this.#paused.add((resume = resolve))).then(
        () => void this.#paused.delete(resume),
      );
    });
    const outcome = this.#call(number, [name, `sink${number}`, ...args]);
    optional(outcome.finally(() => ((running = false), stir?.())));
    try {
      while (running || queue.length) {
        if (!queue.length) await new Promise((resolve) => (stir = resolve));
        yield* queue.splice(0);
        resume?.();
      }
      await outcome;
    } finally {
      if (running) this.#write("cancel", number, null);
      resume?.();
      this.handlers.delete(`sink${number}`);
    }
  }

  /** Let the calls in hand finish, even those whose lines nobody is reading, and then hang up. */
  async close() {
    this.#closing = true;
    for (const resume of this.#paused) resume();
    await Promise.allSettled([...this.#awaited.values()].map(({ answer }) => answer));
    this.end(new FxError("This agent is closed. Create another to go on.", "FX_AGENT_CLOSED"));
    await this.#channel.close();
  }

  /** Fail every call, now and later, and tell the host's functions to stop. */
  end(error) {
    this.#ended ??= error;
    for (const number of [...this.#awaited.keys()]) this.#take(number).reject(this.#ended);
    for (const controller of this.#serving.values()) controller.abort(this.#ended);
  }

  #call(number, payload) {
    const call = {};
    call.answer = new Promise((resolve, reject) => {
      if (this.#ended) throw this.#ended;
      this.#write("call", number, payload);
      this.#awaited.set(number, Object.assign(call, { resolve, reject }));
      // Neither backend keeps Node running, so that an idle agent does not. A call in hand must.
      this.#keepAlive ??= setInterval(() => {}, 2 ** 30);
    });
    return call.answer;
  }

  #take(number) {
    const call = this.#awaited.get(number);
    this.#awaited.delete(number);
    if (!this.#awaited.size) this.#keepAlive = clearInterval(this.#keepAlive);
    return call;
  }

  #receive(line) {
    const [head, kind, digits] = /^(call|value|error|cancel) (\d+) /.exec(line) ?? [];
    if (!head || this.#ended) return; // A wrapper script, or Python's own start, may print something first.
    const [number, payload] = [Number(digits), JSON.parse(line.slice(head.length))];
    if (kind === "call") this.#serve(number, payload);
    else if (kind === "cancel") this.#serving.get(number)?.abort();
    else if (kind === "value") this.#take(number)?.resolve(payload);
    else this.#take(number)?.reject(fromWire(payload));
  }

  async #serve(number, [name, ...args]) {
    const controller = new AbortController();
    this.#serving.set(number, controller);
    try {
      const value = await this.handlers.get(name)?.(controller.signal, ...args);
      if (number) this.#write("value", number, value);
    } catch (thrown) {
      if (number) this.#write("error", number, toWire(thrown));
    } finally {
      this.#serving.delete(number);
    }
  }

  #write(kind, number, payload) {
    let json;
    try {
      json = JSON.stringify(payload) ?? "null";
    } catch (error) {
      throw invalid(`A value has no JSON form: ${error.message}`);
    }
    if (!this.#ended) this.#channel.send(`${kind} ${number} ${json}`);
  }
}
