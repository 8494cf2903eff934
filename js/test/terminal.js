import assert from "node:assert/strict";
import { test } from "node:test";

import xterm from "@xterm/headless";
import { createFxAgent, createFxTerminal, local, memory, xtermAdapter } from "libfx";

import { scratch, serveModel, tool, until } from "./support.js";

function rowsOf({ buffer: { active } }) {
  return Array.from({ length: active.length }, (_, row) => active.getLine(row).translateToString(true));
}

export function testTerminal() {
  test("the shell runs a turn in xterm.js, with the host's tool, store and permission handler", async (t) => {
    const model = await serveModel(t, [{ calls: [["ring", { times: 2 }]] }, "It rang."]);
    const screen = new xterm.Terminal({ cols: 60, rows: 20, allowProposedApi: true });
    const [folder, seen] = [await scratch(t), []];
    const shell = await createFxTerminal({
      ...model.options,
      terminal: xtermAdapter(screen),
      workspace: folder,
      durability: local(folder),
      builtInTools: false,
      tools: [tool("ring", ({ times }) => (seen.push(times), "Rung."), { requiresApproval: true })],
      onPermission: ({ name }) => (seen.push(name), "allow_once"),
    });
    t.after(shell.abort);
    await shell.interactive;
    screen.resize(100, 20);
    const long = `Ring é ${"x".repeat(70)}`;
    screen.input(long.slice(0, 5));
    for (const byte of Buffer.from(long.slice(5))) shell.write(Uint8Array.of(byte));
    await until(() => rowsOf(screen).some((row) => row.includes(long)));
    screen.input("\r");
    await until(() => rowsOf(screen).some((row) => row.includes("It rang.")));
    assert.deepEqual(seen, ["ring", 2]);
    assert.deepEqual(model.requests[0].body.tools.map((each) => each.function.name).sort(), [
      "read_tool_result",
      "ring",
    ]);
    await assert.rejects(shell.resize(0, 0), { name: "RangeError" });
    const id = await shell.sessionId();
    shell.abort();
    assert.equal(await shell.exited, 130);

    const agent = await createFxAgent({ ...model.options, backend: "native", durability: local(folder) });
    assert.equal((await agent.openSession(id)).history.at(-1).text, "It rang.");
    await agent.close();
  });

  test("wasm refuses it, and bad options draw nothing", async () => {
    const terminal = { cols: 80, rows: 24, write: assert.fail };
    await assert.rejects(createFxTerminal({ terminal, backend: "wasm" }), { code: "FX_BACKEND_UNSUPPORTED" });
    await assert.rejects(createFxTerminal({ terminal, args: ["--nonsense"] }), { code: "InvalidArguments" });
    await assert.rejects(createFxTerminal({}), /xtermAdapter/);

    const undone = [];
    const onData = () => () => undone.push("data");
    const faulty = { ...terminal, write() {}, onData, onResize: () => assert.fail("no") };
    await assert.rejects(createFxTerminal({ terminal: faulty, durability: memory() }), { message: "no" });
    assert.deepEqual(undone, ["data"]);
  });
}
