// Draws the session graph, and marks where a session stands.
import { svg } from "./dom.js";

const HEIGHT = 24;
// A step's centre and width.
const PLACES = {
  user_message: [150, 14, 96],
  failed: [262, 72, 64],
  compaction: [44, 72, 82],
  model: [150, 72, 64],
  tools: [150, 130, 64],
  approval: [37, 192, 68],
  question: [114, 192, 68],
  timer: [188, 192, 62],
  task: [263, 192, 62],
};

export function drawGraph({ steps, transitions }) {
  const joined = new Set(transitions.map(({ from, to }) => `${from} ${to}`));
  const edges = transitions
    .filter(({ from, to }) => from !== to)
    .map(({ from, to, on }) => {
      const path = edge(PLACES[from], PLACES[to], joined.has(`${to} ${from}`));
      return svg("path", { d: path, "data-from": from, class: "edge" }, svg("title", {}, `${from} → ${to}: ${on.join(", ")}`));
    });
  const nodes = steps.map(({ id, description }) => {
    const [x, y, width] = PLACES[id];
    const box = svg("rect", { x: x - width / 2, y: y - HEIGHT / 2, width, height: HEIGHT, rx: HEIGHT / 2 });
    const label = svg("text", { x, y }, id.replace("_", " "));
    return svg("g", { "data-state": id }, svg("title", {}, description), box, label);
  });
  return svg("svg", { class: "graph", viewBox: "0 0 300 208", role: "img" }, ...edges, ...nodes);
}

export function markStep(graph, step) {
  graph.ariaLabel = `The session is at the step ${step}.`;
  for (const node of graph.querySelectorAll("g")) node.classList.toggle("here", node.dataset.state === step);
  for (const node of graph.querySelectorAll(".edge")) node.classList.toggle("here", node.dataset.from === step);
}

/** An arrow between two boxes. It keeps to its right if another comes back, and bows round a box in its way. */
function edge(start, end, twoWay) {
  const [dx, dy] = [end[0] - start[0], end[1] - start[1]];
  const length = Math.hypot(dx, dy);
  const side = (by) => [(-dy / length) * by, (dx / length) * by];
  const [bowX, bowY] = side(dx === 0 && length > 100 ? 84 : 0);
  const middle = [(start[0] + end[0]) / 2 + bowX, (start[1] + end[1]) / 2 + bowY];
  const [shiftX, shiftY] = side(twoWay ? 2.5 : 0);
  const shift = ([x, y]) => [x + shiftX, y + shiftY];
  const [from, via, to] = [rim(start, middle), middle, rim(end, middle)].map(shift);
  const angle = Math.atan2(to[1] - via[1], to[0] - via[0]);
  const barb = (turn) => [to[0] - 4.5 * Math.cos(angle + turn), to[1] - 4.5 * Math.sin(angle + turn)];
  return `M${from} Q${via} ${to} M${barb(0.5)} L${to} L${barb(-0.5)}`;
}

function rim([x, y, width], [towardX, towardY]) {
  const [dx, dy] = [towardX - x, towardY - y];
  const share = Math.min((width / 2 + 3) / Math.abs(dx), (HEIGHT / 2 + 3) / Math.abs(dy));
  return [x + dx * share, y + dy * share];
}
