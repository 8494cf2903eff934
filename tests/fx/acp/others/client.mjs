// A client on the protocol's own TypeScript library. Its arguments are the agent's command.
import * as acp from "@agentclientprotocol/sdk";
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { Readable, Writable } from "node:stream";

const [command, ...args] = process.argv.slice(2);
const place = { cwd: process.cwd(), mcpServers: [] };
const { agent, client } = acp.methods;

async function withAgent(handlers, work) {
  const child = spawn(command, args, { stdio: ["pipe", "pipe", "inherit"] });
  const updates = [];
  const app = acp.client({ name: "test" }).onNotification(client.session.update, ({ params }) => {
    updates.push(params.update);
    handlers.update?.(params.update);
  });
  for (const [method, handler] of handlers.requests ?? []) app.onRequest(method, ({ params }) => handler(params));
  const stream = acp.ndJsonStream(Writable.toWeb(child.stdin), Readable.toWeb(child.stdout));
  const ended = once(child, "exit");
  try {
    await app.connectWith(stream, async (peer) => {
      const clientCapabilities = { fs: { readTextFile: true, writeTextFile: true } };
      await peer.request(agent.initialize, { protocolVersion: acp.PROTOCOL_VERSION, clientCapabilities });
      await work(peer);
    });
  } finally {
    child.stdin.end();
  }
  assert.deepEqual(await ended, [0, null]);
  return updates;
}

const said = (updates, kind) => updates.filter((it) => it.sessionUpdate === kind).map((it) => it.content.text);
const prompt = (peer, text, fx = {}) =>
  peer.request(agent.session.prompt, { sessionId, prompt: [{ type: "text", text }], _meta: { fx } });

let sessionId, steer, peer;
let buffer = "hello, unsaved\n";
const asked = [];

async function approve({ toolCall, options }) {
  asked.push(toolCall);
  steer = prompt(peer, "And be brief.", { steer: true });
  await peer.request(agent.session.list, {}); // It goes through the store, behind the steer.
  return { outcome: { outcome: "selected", optionId: options.find((it) => it.kind === "allow_once").optionId } };
}

const requests = [
  [client.session.requestPermission, approve],
  [client.fs.readTextFile, () => ({ content: buffer })],
  [client.fs.writeTextFile, ({ content }) => ((buffer = content), {})],
];
const update = (it) => it.content?.text === "Slow" && peer.notify(agent.session.cancel, { sessionId });

await withAgent({ requests, update }, async (connected) => {
  peer = connected;
  ({ sessionId } = await peer.request(agent.session.new, place));
  assert.equal((await prompt(peer, "Edit it.")).stopReason, "end_turn");
  assert.deepEqual(await steer, { stopReason: "end_turn", _meta: { fx: { steering: "absorbed" } } });
  assert.equal((await prompt(peer, "Take your time.")).stopReason, "cancelled");
});
assert.equal(buffer, "goodbye, unsaved\n");
assert.deepEqual(asked.map((it) => [it.kind, it.content[0].newText]), [["edit", buffer]]);

const replay = await withAgent({}, async (peer) => {
  await peer.request(agent.session.load, { sessionId, ...place });
  assert.equal((await prompt(peer, "Still there?")).stopReason, "end_turn");
});
assert.deepEqual(said(replay, "user_message_chunk"), ["Edit it.", "And be brief.", "Take your time."]);
assert.deepEqual(said(replay, "agent_message_chunk"), ["Edited.", "Slow", "Reloaded."]);
assert.equal(replay.find((it) => it.status === "completed").content[0].newText, buffer);
