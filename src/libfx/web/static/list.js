// The sessions, grouped by what they wait on.
import { get } from "./api.js";
import { el, keyed, now, span } from "./dom.js";

const PAGE = 25;
export const STATES = {
  approval: "Needs approval",
  question: "Needs an answer",
  running: "Running",
  timer: "Sleeping",
  task: "Waiting on a task",
  failed: "Failed",
  user_message: "Idle",
};
// Each of these is asked for by name, so that an old wait is never buried under newer sessions.
const WAITS = ["approval", "question", "timer", "task"];

export const stateOf = (session) => (session.status === "failed" ? "failed" : (session.waitingOn ?? "running"));

export class SessionList {
  #pages = Object.fromEntries(["", ...WAITS].map((query) => [query, 1]));
  #rows = new Map();
  #more = new Set();
  #asked = 0;
  #answered = 0;
  #chosen;

  constructor(root, problem) {
    Object.assign(this, { root, problem });
    this.empty = el("p", { class: "empty", hidden: "" }, "No sessions yet.");
    this.groups = Object.entries(STATES).map(([state, label]) => {
      const query = queryFor(state);
      const [total, rows] = [el("span"), el("div")];
      const more = el("button", { class: "more", click: () => this.#extend(query) }, "Show more");
      const heading = el("h2", { "data-state": state }, label, total);
      return { state, query, total, rows, more, node: el("section", { "aria-label": label, hidden: "" }, heading, rows, more) };
    });
    root.append(...this.groups.map((group) => group.node), this.empty);
  }

  choose(id) {
    this.#chosen = id;
    for (const link of this.root.querySelectorAll("a")) link.ariaCurrent = link.dataset.id === id ? "page" : null;
  }

  async refresh() {
    const asked = ++this.#asked;
    try {
      const found = await Promise.all(Object.keys(this.#pages).map((query) => this.#fetch(query)));
      if (asked < this.#answered) return;
      this.#answered = asked;
      const oldestFirst = found.flat().sort((a, b) => a.updatedAt - b.updatedAt);
      this.#rows = new Map(oldestFirst.map((row) => [row.id, row]));
      this.problem.textContent = "";
      this.#draw();
    } catch (error) {
      this.problem.textContent = error.message;
    }
  }

  async #fetch(waitingOn) {
    const rows = [];
    let after;
    for (let page = 0; page < this.#pages[waitingOn] && after !== null; page++) {
      const query = new URLSearchParams({ limit: PAGE, ...(waitingOn && { waitingOn }), ...(after && { after }) });
      const { sessions, next } = await get(`sessions?${query}`);
      rows.push(...sessions);
      after = next;
    }
    if (after) this.#more.add(waitingOn);
    else this.#more.delete(waitingOn);
    return rows;
  }

  #extend(query) {
    this.#pages[query]++;
    this.refresh();
  }

  #draw() {
    const all = [...this.#rows.values()].sort((a, b) => b.updatedAt - a.updatedAt);
    for (const { state, query, total, rows, more, node } of this.groups) {
      const own = all.filter((row) => stateOf(row) === state);
      more.hidden = !this.#more.has(query);
      node.hidden = !own.length && more.hidden;
      total.textContent = own.length + (more.hidden ? "" : "+");
      keyed(rows, own, (row) => `${row.id} ${row.title}`, link);
      own.forEach((row, index) => (rows.children[index].querySelector("time").textContent = age(row)));
    }
    this.empty.hidden = all.length > 0;
    this.choose(this.#chosen);
    const needy = all.filter((row) => ["approval", "question"].includes(row.waitingOn)).length;
    document.title = `${needy ? `(${needy}) ` : ""}Sessions${all.length ? ` · ${all[0].agent}` : ""}`;
  }
}

/** The listing that a group's "Show more" extends: its own, the one of all sessions, or none. */
function queryFor(state) {
  if (WAITS.includes(state)) return state;
  return state === "user_message" ? "" : null;
}

function link(row) {
  const name = el("span", { class: "title" }, row.title || row.id);
  const id = el("span", { class: "id" }, row.parent ? `subagent of ${row.parent}` : row.id);
  return el("a", { href: `#session=${row.id}`, "data-id": row.id }, name, el("time"), id);
}

const age = (row) => (now() - row.updatedAt < 60 ? "now" : span(now() - row.updatedAt));
