// The address's fragment names the session. A token there is kept for this tab, and taken out of the address.
import { keepToken } from "./api.js";
import { newId, pause } from "./dom.js";
import { SessionList } from "./list.js";
import { SessionView } from "./session.js";

const REFRESH_SECONDS = 3;
const [main, signIn] = ["main", "sign-in"].map((id) => document.getElementById(id));
const list = new SessionList(document.getElementById("groups"), document.getElementById("list-problem"));
let view = null;

function route() {
  const fragment = new URLSearchParams(location.hash.slice(1));
  if (fragment.has("token")) {
    keepToken(location.hash.match(/token=([^&]*)/)?.[1] ?? ""); // A plus in it is not a space.
    fragment.delete("token");
    history.replaceState(null, "", `#${fragment}`);
    signIn.close();
  }
  const id = fragment.get("session");
  view?.close();
  view = id ? new SessionView(main, id, () => list.refresh()) : null;
  if (!view) main.replaceChildren(document.getElementById("nothing").content.cloneNode(true));
  document.body.classList.toggle("reading", Boolean(view));
  list.choose(id);
  list.refresh();
}

addEventListener("hashchange", route);
addEventListener("unauthorized", () => signIn.open || signIn.showModal());
signIn.querySelector("form").onsubmit = (event) => {
  event.preventDefault();
  keepToken(event.target.token.value.trim());
  event.target.reset();
  signIn.close();
  route();
};
document.getElementById("new").onclick = () => {
  history.pushState(null, "", `#session=${newId()}`);
  route();
  view.parts.text.focus();
};

route();
for (let round = 1; ; round++) {
  await pause(REFRESH_SECONDS);
  // A hidden tab still shows, in its title, how many sessions need someone.
  if ((!document.hidden || round % 10 === 0) && !signIn.open) await Promise.all([list.refresh(), view?.refresh()]);
}
