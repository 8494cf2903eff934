// Draws events as steps in time, a chart for each turn, and tells which step of the graph the session is at.
import { el, now, span } from "./dom.js";

const WAITS = ["approval", "question", "timer", "task"];

export class Timeline {
  #open = new Map();
  #calls = new Map();
  #turn = null;

  constructor(root) {
    this.root = root;
  }

  /** The id of the turn that is open. */
  get turn() {
    return this.#turn?.id;
  }

  get step() {
    const kinds = [...this.#open.values()].map((step) => step.kind);
    return WAITS.find((kind) => kinds.includes(kind)) ?? kinds.at(-1) ?? (this.#turn ? "tools" : "user_message");
  }

  add(event) {
    const { type, at, id } = event;
    if (at === undefined) return;
    const isUnderWay = !this.root.firstChild && /^(reply|tool)_/.test(type); // The events begin within a turn.
    if (type === "turn_start" || event.trigger === "request" || isUnderWay) this.#beginTurn(event);
    if (!this.#turn || event.messageId !== this.#turn.id) return;
    switch (type) {
      case "tool_start":
        return this.#calls.set(id, event.name);
      case "reply_end":
        return this.#end("model", at);
      case "model_retry":
        this.#end("model", at, "failed");
        return this.#askModel(at);
      case "tool_run":
        return this.#begin(id, "tools", this.#calls.get(id) ?? "tool", at);
      case "interrupt_raised":
        this.#end(event.call.id, at);
        return this.#begin(id, event.kind, event.kind, at);
      case "interrupt_resolved":
        return this.#end(id, at);
      case "timer_started":
        return this.#begin(event.callId, "timer", "timer", at);
      case "tool_task_started":
        return this.#begin(event.callId, "task", "task", at);
      case "tool_end":
        this.#end(id, at, event.isError && event.status !== "rejected" && "failed");
        this.#calls.delete(id);
        return this.#askModel(at);
      case "compaction_started":
        this.#dropModel();
        return this.#begin("compaction", "compaction", "compaction", at);
      case "compaction_finished":
        this.#end("compaction", at, event.error && "failed");
        return this.#askModel(at);
      case "turn_start":
      case "turn_resume":
      case "user_message":
        return this.#askModel(at);
      case "turn_end":
        if (!event.error) this.#dropModel();
        for (const key of this.#open.keys()) this.#end(key, at, event.error && "failed");
        this.draw(at);
        this.#turn = null;
    }
  }

  draw(until = now()) {
    if (!this.#turn) return;
    const { start, steps, total } = this.#turn;
    const length = Math.max(until - start, 0.001);
    total.textContent = span(length);
    for (const { from, to = until, bar, time } of steps) {
      bar.style.setProperty("--from", Math.min((from - start) / length, 1));
      bar.style.setProperty("--length", Math.min((to - from) / length, 1));
      time.textContent = span(to - from);
    }
  }

  #beginTurn({ type, messageId, at, input, trigger }) {
    let title = trigger ? "Compaction" : "Begun earlier";
    if (type === "turn_start") title = input.slice(0, 120);
    const [total, list] = [el("time"), el("ol")];
    this.#turn = { id: messageId, start: at, steps: new Set(), total, list };
    this.root.prepend(el("section", {}, el("h4", {}, el("span", {}, title), total), list));
  }

  // No event marks a request's start: it follows from there being nothing else to do.
  #askModel(at) {
    if (!this.#calls.size && !this.#open.has("model")) this.#begin("model", "model", "model", at);
  }

  #dropModel() {
    const step = this.#open.get("model");
    step?.row.remove();
    this.#turn.steps.delete(step);
    this.#open.delete("model");
  }

  #begin(key, kind, label, at) {
    this.#end(key, at);
    const [bar, time] = [el("i"), el("time")];
    const row = el("li", { "data-state": kind, class: "open" }, el("span", {}, label), el("div", {}, bar), time);
    const step = { kind, from: at, row, bar, time };
    this.#open.set(key, step);
    this.#turn.steps.add(step);
    this.#turn.list.append(row);
  }

  #end(key, at, state) {
    const step = this.#open.get(key);
    if (!step) return;
    this.#open.delete(key);
    step.to = at;
    step.row.className = "";
    if (state) step.row.dataset.state = state;
  }
}
