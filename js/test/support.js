import { once } from "node:events";
import { mkdtemp, rm } from "node:fs/promises";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";

import { FxError } from "libfx";

export const PNG = Buffer.from(
  "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==",
  "base64",
);

/**
 * A Chat Completions server on loopback. A step is text, `{ calls: [[name, input]] }`, `{ text, stall: true }`,
 * or a function of the response. Each request has its `headers`, its `body`, and `left`, which resolves when it ends.
 */
export async function serveModel(t, steps) {
  const requests = [];
  const server = createServer(async (request, response) => {
    const body = JSON.parse(Buffer.concat(await request.toArray()));
    requests.push({ headers: request.headers, body, left: once(response, "close") });
    const step = steps.shift() ?? ((response) => response.writeHead(400).end("The script has ended."));
    if (typeof step === "function") return step(response);
    const { text, calls = [], stall } = typeof step === "string" ? { text: step } : step;
    const send = (delta, more) => response.write(`data: ${JSON.stringify({ choices: [{ delta, ...more }] })}\n\n`);
    response.writeHead(200, { "content-type": "text/event-stream" });
    if (text) send({ content: text });
    for (const [index, [name, input = {}]] of calls.entries()) {
      send({
        tool_calls: [
          { index, id: `c${requests.length}_${index}`, function: { name, arguments: JSON.stringify(input) } },
        ],
      });
    }
    if (stall) return;
    send({}, { finish_reason: calls.length ? "tool_calls" : "stop" });
    response.end("data: [DONE]\n\n");
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close().closeAllConnections());
  const baseUrl = `http://127.0.0.1:${server.address().port}/v1`;
  return { requests, options: { model: "m", provider: { name: "local", baseUrl } } };
}

export async function scratch(t) {
  const folder = await mkdtemp(join(tmpdir(), "libfx-"));
  t.after(() => rm(folder, { recursive: true, force: true }));
  return folder;
}

export const tool = (name, execute, more) => ({
  name,
  description: "A tool.",
  inputSchema: { type: "object" },
  idempotent: false,
  execute,
  ...more,
});

export class MapPersistence {
  sessions = new Map();

  load(id) {
    return this.sessions.get(id) ?? [];
  }

  async append(id, index, record) {
    if (this.load(id).length !== index) throw new FxError("Stale.", "FX_FENCED");
    this.sessions.set(id, [...this.load(id), record]);
  }

  list() {
    return [...this.sessions.keys()];
  }

  remove(id) {
    return this.sessions.delete(id);
  }
}

export async function all(iterable) {
  const items = [];
  for await (const item of iterable) items.push(item);
  return items;
}

export async function first(events, type) {
  for await (const event of events) if (event.type === type) return event;
  throw new Error(`No ${type} came.`);
}

export async function until(condition) {
  for (const deadline = Date.now() + 60_000; !(await condition()); await new Promise((wake) => setTimeout(wake, 10))) {
    if (Date.now() > deadline) throw new Error(`It never held that ${condition}`);
  }
}
