// The card for an approval or a question.
import { el, moment, plainJson } from "./dom.js";

/** `act(verb, body)` sends the operator's choice. */
export function waitCard(wait, act) {
  async function send(event, verb, body) {
    event.preventDefault();
    if (event.detail > 1) return; // The second click of two may land on the next card, which nobody has read.
    card.disabled = true;
    card.disabled = await act(verb, { id: wait.id, ...body });
  }
  const [heading, ...rest] = (wait.kind === "approval" ? approval : question)(wait, send);
  const deadline = wait.deadline && el("small", {}, `Expires ${moment(wait.deadline)}`);
  const asker = wait.subagent && el("a", { href: `#session=${wait.subagent}` }, "A subagent asks");
  const card = el("fieldset", { class: "wait", "aria-label": wait.kind }, asker, heading, ...rest, deadline);
  return card;
}

function approval({ call }, send) {
  const note = el("input", { placeholder: "Note for the model (optional)", "aria-label": "Note" });
  const decide = (approved) => (event) => send(event, "approve", { approved, message: note.value });
  const deny = el("button", { click: decide(false) }, "Deny");
  const approve = el("button", { class: "primary", click: decide(true) }, "Approve");
  return [
    el("h3", {}, "Run ", el("b", {}, call.name), "?"),
    el("pre", {}, plainJson(call.input, 2)),
    el("div", { class: "row" }, note, deny, approve),
  ];
}

function question({ question, choices, allowsFreeText }, send) {
  const buttons = choices.map((answer) => el("button", { click: (event) => send(event, "answer", { answer }) }, answer));
  const text = el("input", { placeholder: "Your answer", "aria-label": "Answer", required: "" });
  const submit = (event) => send(event, "answer", { answer: text.value });
  return [
    el("h3", {}, question),
    buttons.length > 0 && el("div", { class: "row" }, ...buttons),
    allowsFreeText && el("form", { class: "row", submit }, text, el("button", { class: "primary" }, "Answer")),
  ];
}
