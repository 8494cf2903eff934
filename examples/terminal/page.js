import { FitAddon } from "/static/fit.js";
import { Terminal } from "/static/xterm.js";

const terminal = new Terminal({ fontFamily: "Menlo, 'DejaVu Sans Mono', monospace", scrollback: 10000 });
const fit = new FitAddon();
terminal.loadAddon(fit);
terminal.open(document.getElementById("terminal"));
fit.fit();
addEventListener("resize", () => fit.fit());
terminal.onTitleChange((title) => (document.title = title));

// The token is in the link's fragment, which a browser puts in no request and no Referer.
const token = new URLSearchParams(location.hash.slice(1)).get("token") ?? "";
const socket = new WebSocket(`ws://${location.host}/shell?token=${encodeURIComponent(token)}`);
const send = (message) => socket.readyState === WebSocket.OPEN && socket.send(JSON.stringify(message));
let advice = "The server refused. Open the whole link that it printed.";

socket.onopen = () => {
  advice = "The shell has ended. Reload for another; /resume finds this session.";
  send({ cols: terminal.cols, rows: terminal.rows });
  terminal.onData((data) => send({ data }));
  terminal.onResize(({ cols, rows }) => send({ cols, rows }));
  terminal.focus();
};
socket.onmessage = (event) => terminal.write(event.data);
socket.onclose = () => terminal.write(`\r\n${advice}`);
