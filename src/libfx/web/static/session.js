// One session. Its events draw the past, and its snapshot says what it waits for now.
import { follow, get, post } from "./api.js";
import { count, el, keyed, newId } from "./dom.js";
import { drawGraph, markStep } from "./graph.js";
import { STATES, stateOf } from "./list.js";
import { Timeline } from "./timeline.js";
import { Transcript } from "./transcript.js";
import { waitCard } from "./waits.js";

const WINDOW = 2000; // Records that are shown at first, so that a long session opens as fast as a short one.
const CHANGES_STATE = /^(turn_|interrupt_|user_message|timer_|tool_task_|tool_end|compaction_)/;

export class SessionView {
  #snapshot = null;
  #following = null;
  #closed = false;
  #connected = true;
  #messageId = newId();
  #asked = 0;
  #answered = 0;
  #due = null;

  constructor(root, id, onChange) {
    root.replaceChildren(document.getElementById("session").content.cloneNode(true));
    const parts = Object.fromEntries([...root.querySelectorAll("[data-part]")].map((node) => [node.dataset.part, node]));
    Object.assign(this, { id, parts, onChange, path: `sessions/${encodeURIComponent(id)}` });
    parts.form.onsubmit = (event) => {
      event.preventDefault();
      this.#say();
    };
    parts.text.oninput = () => (this.#messageId = newId()); // Unchanged text that is sent again is stored once.
    parts.text.onkeydown = (event) => {
      if (event.key === "Enter" && !event.shiftKey && !event.isComposing) parts.form.onsubmit(event);
    };
    parts.cancel.onclick = () => this.#act("cancel", { messageId: this.timeline?.turn });
    parts.earlier.onclick = () => this.#follow(Math.max(this.start - 4 * WINDOW, 0));
    parts.flip.onclick = () => (parts.flip.ariaPressed = parts.flip.ariaPressed !== "true");
    this.ticking = setInterval(() => this.timeline?.draw(), 1000);
    this.#loadGraph();
    this.refresh();
  }

  close() {
    this.#closed = true;
    this.#following?.abort();
    clearInterval(this.ticking);
  }

  async refresh() {
    const asked = ++this.#asked;
    const [snapshot, error] = await get(`${this.path}?messages=0`).then((got) => [got], (error) => [null, error]);
    if (this.#closed || asked < this.#answered) return;
    this.#answered = asked;
    if (snapshot) this.#snapshot = snapshot;
    if (snapshot && !this.#following) this.#follow(Math.max(snapshot.cursor - WINDOW, 0));
    if (error?.status === 404) this.#snapshot = null;
    else if (error?.status < 500) this.parts.problem.textContent = error.message;
    this.#draw();
  }

  async #loadGraph() {
    const graph = await get("graph").catch(() => null); // The rest of the page works without it.
    if (!graph) return;
    this.parts.graph.append(drawGraph(graph));
    this.#draw();
  }

  async #follow(start) {
    const { parts } = this;
    this.#following?.abort();
    this.#following = new AbortController();
    const { signal } = this.#following;
    parts.transcript.replaceChildren();
    parts.timeline.replaceChildren();
    parts.earlier.hidden = !start;
    const transcript = new Transcript(parts.transcript);
    const timeline = new Timeline(parts.timeline);
    Object.assign(this, { start, timeline });
    const onEvent = (event) => {
      transcript.add(event);
      timeline.add(event);
      if (CHANGES_STATE.test(event.type) || event.type === "reply_end") this.#refreshSoon();
    };
    const onConnection = (connected) => {
      this.#connected = connected;
      this.#draw();
    };
    await follow(`${this.path}/events?cursor=${start}&times=true`, { signal, onEvent, onConnection }).catch((error) => {
      if (signal.aborted) return;
      parts.problem.textContent = error.message;
      this.#following = null; // The next snapshot that can be read starts it afresh.
    });
  }

  #refreshSoon() {
    this.#due ??= setTimeout(() => {
      this.#due = null;
      this.refresh();
    }, 100);
  }

  async #say() {
    const { text, send } = this.parts;
    const input = text.value;
    if (!input.trim() || send.disabled) return;
    send.disabled = true;
    // A second try is the same kind of input as the first, which may have been stored.
    if (this.sent !== this.#messageId) this.verb = this.#busy ? "steer" : "prompt";
    this.sent = this.#messageId;
    if ((await this.#act(this.verb, { input, messageId: this.sent })) && text.value === input) text.value = "";
    send.disabled = false;
  }

  /** Whether the server has stored it. */
  async #act(verb, body) {
    const error = await post(`${this.path}/${verb}`, body).then(() => null, (error) => error);
    this.parts.problem.textContent = error?.message ?? "";
    this.refresh();
    return !error;
  }

  get #busy() {
    return ["running", "waiting"].includes(this.#snapshot?.status);
  }

  #draw() {
    const { parts } = this;
    const now = this.#snapshot;
    const state = now?.interrupts[0]?.kind ?? (now ? stateOf(now) : "user_message");
    if (state !== this.state) this.onChange();
    this.state = state;
    parts.title.textContent = now ? now.title || this.id : "New session";
    parts.facts.textContent = [this.id, ...(now ? facts(now) : [])].join(" · ");
    parts.state.dataset.state = this.#connected ? state : "offline";
    const words = this.#connected ? STATES[state] : "Reconnecting";
    if (parts.state.textContent !== words) parts.state.textContent = words;
    if (now?.failure) parts.problem.textContent = now.failure;
    parts.cancel.hidden = !this.#busy;
    parts.send.textContent = this.#busy ? "Steer" : "Send";
    const invitation = this.#busy ? "Steer this turn" : "Send a message";
    parts.text.placeholder = now?.interrupts.length ? "Or steer instead" : invitation;
    keyed(parts.waits, now?.interrupts ?? [], (wait) => wait.id, (wait) => waitCard(wait, this.#act.bind(this)));
    keyed(parts.queued, now?.queued ?? [], (said) => said.messageId, queued);
    this.timeline?.draw();
    const step = state === "running" ? (this.timeline?.turn ? this.timeline.step : "model") : state;
    if (parts.graph.firstChild) markStep(parts.graph.firstChild, step);
  }
}

function facts({ turns, usage }) {
  const tokens = usage.inputTokens + usage.outputTokens;
  return [count(turns, "turn"), tokens && count(tokens, "token"), usage.cost && `$${usage.cost.toFixed(4)}`].filter(Boolean);
}

const queued = ({ text }) => el("div", { class: "user queued" }, el("small", {}, "Queued"), text);
