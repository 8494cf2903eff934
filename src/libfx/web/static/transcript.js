// Draws events as a conversation. It may be given them from the middle of a turn.
import { count, el, moment, plainJson } from "./dom.js";

const MOST_PROGRESS = 16_000;
const ENDINGS = {
  cancelled: "The turn was cancelled.",
  max_output_tokens: "The reply reached its token limit.",
  max_model_turns: "The turn reached its step limit.",
  refused: "The model refused.",
};
const RESULTS = { succeeded: "done", failed: "failed", rejected: "not run", outcome_unknown: "outcome unknown" };

export class Transcript {
  #calls = new Map();
  #asked = new Map();
  #reply = [];

  constructor(root) {
    this.root = root;
  }

  add(event) {
    this[`on_${event.type}`]?.(event);
  }

  on_turn_start({ input, images }) {
    this.root.append(el("div", { class: "user" }, input, pictures(images)));
  }

  on_user_message({ text }) {
    this.root.append(el("div", { class: "user" }, el("small", {}, "Steer"), text));
  }

  on_text_delta({ delta }) {
    this.#writing("reply", () => el("div", { class: "reply" })).append(delta);
  }

  on_reasoning_delta({ delta }) {
    const make = () => el("details", { class: "reasoning" }, el("summary", {}, "Reasoning"), el("div"));
    this.#writing("reasoning", make).lastChild.append(delta);
  }

  on_reply_end() {
    this.#reply = [];
  }

  on_model_retry({ error, attempt, attemptLimit }) {
    this.#dropReply();
    this.#note(`Attempt ${attempt} of ${attemptLimit} failed, and the request will be repeated. ${error.message}`);
  }

  on_tool_start({ id, name, input, inputPreview }) {
    const [status, output] = [el("span", { class: "result" }, "queued"), el("pre")];
    const brief = el("span", { class: "brief" }, (inputPreview ?? inBrief(input ?? {})).slice(0, 200));
    const whole = el("pre", {}, inputPreview ? `${inputPreview}…` : input && plainJson(input, 2));
    const node = el("details", { class: "call" }, el("summary", {}, el("b", {}, name), brief, status), whole, output);
    this.#calls.set(id, { node, status, output });
    this.root.append(node);
  }

  on_tool_run({ id }) {
    this.#mark(id, "running", "running");
  }

  on_tool_progress({ id, text }) {
    const output = this.#calls.get(id)?.output;
    if (output) output.textContent = (output.textContent + text).slice(-MOST_PROGRESS);
  }

  on_tool_end({ id, name, content, status, images }) {
    if (!this.#calls.has(id)) this.on_tool_start({ id, name });
    this.#calls.get(id).output.replaceChildren(content, pictures(images));
    this.#mark(id, status, RESULTS[status]);
    this.#calls.delete(id);
  }

  on_interrupt_raised(event) {
    this.#asked.set(event.id, event);
    this.#mark(event.call.id, event.kind, "waiting");
  }

  on_interrupt_resolved({ id, outcome, text }) {
    const asked = this.#asked.get(id);
    this.#asked.delete(id);
    const subject = asked?.question || asked?.call.name || "A call";
    const verdict = { expired: "nobody answered in time", steered: "passed over by a steer" }[outcome] ?? outcome;
    this.#note(`${subject} · ${verdict}${text ? `: ${text}` : ""}`);
  }

  on_timer_started({ callId, deadline }) {
    this.#mark(callId, "timer", `until ${moment(deadline)}`);
  }

  on_tool_task_started({ callId, taskId }) {
    this.#mark(callId, "task", `task ${taskId}`);
  }

  on_plan_updated({ plan }) {
    const tasks = plan.tasks.map((task) => el("li", { "data-status": task.status }, task.content));
    this.root.append(el("div", { class: "plan" }, el("small", {}, `Plan · ${plan.status}`), el("ul", {}, ...tasks)));
  }

  on_compaction_finished({ summary, error }) {
    if (summary === null) return this.#note(`Older messages were not summarised. ${error?.message ?? ""}`);
    const heading = el("summary", {}, "Older messages were summarised");
    this.root.append(el("details", { class: "reasoning" }, heading, el("div", {}, summary)));
  }

  on_notice({ text }) {
    this.#note(text);
  }

  on_turn_end({ stopReason, error }) {
    if (error) this.#dropReply();
    if (error || ENDINGS[stopReason]) this.#note(error?.message ?? ENDINGS[stopReason], error ? "note problem" : "note");
  }

  #writing(kind, make) {
    if (this.#reply.at(-1)?.className !== kind) this.#reply.push(this.root.appendChild(make()));
    return this.#reply.at(-1);
  }

  #dropReply() {
    for (const node of this.#reply.splice(0)) node.remove();
  }

  #mark(id, state, words) {
    const call = this.#calls.get(id);
    if (!call) return;
    call.status.dataset.state = state;
    call.status.textContent = words;
  }

  #note(text, kind = "note") {
    this.root.append(el("p", { class: kind }, text));
  }
}

const inBrief = (input) => Object.entries(input).map(([name, value]) => `${name}: ${plainJson(value)}`).join(", ");
const pictures = (images) => (images.length ? el("small", {}, count(images.length, "image")) : "");
