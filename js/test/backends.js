// How a backend is chosen, fails to start, and dies.

import assert from "node:assert/strict";
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { test } from "node:test";

import { createFxAgent, local, memory } from "libfx";

import { all, first, scratch, serveModel, tool, until } from "./support.js";

const ps = (...args) => spawnSync("ps", args, { encoding: "utf8" }).stdout;
const isAlive = (pid) => /^\s*[^Z\s]/.test(ps("-o", "stat=", "-p", pid));

function pythonOf(host) {
  const rows = ps("-Aww", "-o", "ppid=,pid=,args=")
    .split("\n")
    .map((row) => row.trim().split(/\s+/));
  const found = rows.filter((row) => row[0] === String(host) && row.includes("libfx.host_js"));
  assert.equal(found.length, 1);
  return found[0][1];
}

function startHost(t, options, code) {
  const source = `import { createFxAgent } from "libfx"; const options = ${JSON.stringify(options)}; ${code}`;
  const host = spawn(process.execPath, ["--input-type=module", "-e", source], { stdio: ["ignore", "pipe", "inherit"] });
  t.after(() => host.kill("SIGKILL"));
  return host;
}

export function testBackends() {
  test("auto prefers native, and one that cannot start gives a code and the remedy", async (t) => {
    const { options } = await serveModel(t, []);
    const folder = await scratch(t);
    const script = async (name, line) => {
      await writeFile(join(folder, name), `#!/bin/sh\n${line}\n`, { mode: 0o755 });
      return join(folder, name);
    };
    const chosen = async (more) => {
      const agent = await createFxAgent({ ...options, ...more });
      await agent.close();
      return agent.backend;
    };
    const refused = (more, message, code = "FX_BACKEND_UNAVAILABLE") => assert.rejects(chosen(more), { code, message });
    const [missing, diagnostics] = [join(folder, "missing"), []];

    assert.equal(await chosen({ python: await script("noisy", 'printf "Welcome"; exec "$FX_PYTHON" "$@"') }), "native");
    assert.equal(await chosen({ python: missing, onEvent: (event) => diagnostics.push(event) }), "wasm");
    assert.deepEqual(
      diagnostics.map(({ type, error }) => [type, error.code]),
      [["backend.fallback", "FX_BACKEND_UNAVAILABLE"]],
    );

    await refused({ backend: "native", python: missing }, /ENOENT.*Install libfx.*FX_PYTHON/);
    await refused(
      { backend: "native", python: await script("bare", 'exec "$FX_PYTHON" -S -E "$@"') },
      /No module named 'libfx'/,
    );
    await refused(
      { backend: "native", python: await script("newer", `read a; echo 'value 1 [99,"9.0"]'; read b`) },
      /libfx 9.0/,
    );
    await refused({ python: missing, durability: local(folder) }, /Install libfx/);
    await refused({ backend: "wasm", pyodideUrl: missing }, /missing.*dependency pyodide/);
    await refused({ python: missing, libfxUrl: missing }, /native backend could not.*wasm backend could not/);
    await refused({ backend: "wasm", durability: local(folder) }, /persistence/, "FX_BACKEND_UNSUPPORTED");
    await refused({ backend: "gpu" }, /"auto", "native" or "wasm"/, "FX_INVALID_ARGUMENT");
  });

  test("a dead child ends the turn with an error, and the next agent finishes it", async (t) => {
    const model = await serveModel(t, [{ text: "Sending.", calls: [["send"]] }, "Recovered."]);
    const signals = [];
    const send = (_, { signal }) => (
      signals.push(signal),
      process.kill(pythonOf(process.pid), "SIGKILL"),
      once(signal, "abort")
    );
    const options = {
      ...model.options,
      backend: "native",
      durability: local(await scratch(t)),
      tools: [tool("send", send)],
    };
    const dying = await createFxAgent(options);
    const turn = dying.session("s").prompt("Send");
    const [{ stopReason, error }, lines] = await Promise.all([turn.result, all(turn.lines())]);
    assert.deepEqual([stopReason, error.code, lines.at(-1).error], ["error", "FX_BACKEND_EXITED", error]);
    assert.match(error.message, /SIGKILL.*resume/);
    await assert.rejects(dying.prompt("More").result, { code: "FX_BACKEND_EXITED" });
    await dying.close();

    const agent = await createFxAgent(options);
    assert.equal((await agent.session("s").resume().result).text, "Recovered.");
    assert.deepEqual(
      model.requests[1].body.messages.slice(0, 2).map(({ content }) => content),
      ["Send", "Sending."],
    );
    assert.deepEqual(
      signals.map(({ aborted }) => aborted),
      [true],
    );
    const python = pythonOf(process.pid);
    await agent.close();
    assert.ok(!isAlive(python));
  });

  test("a request through the host's fetch ends with the child", async (t) => {
    const model = await serveModel(t, [{ text: "Half", stall: true }]);
    const agent = await createFxAgent({ ...model.options, backend: "native", durability: memory(), fetch });
    await first(agent.prompt("Go"), "text_delta");
    process.kill(pythonOf(process.pid), "SIGKILL");
    await model.requests[0].left;
    await agent.close();
  });

  test("the child dies with a host that is killed, and does not keep an idle one running", async (t) => {
    const model = await serveModel(t, [{ text: "Half", stall: true }, "Whole."]);
    const options = { ...model.options, backend: "native", durability: local(await scratch(t)) };
    const session = "(await createFxAgent(options)).session('s')";
    const killed = startHost(t, options, `for await (const event of ${session}.prompt("Go")) console.log(event.type)`);
    await once(killed.stdout, "data");
    const python = pythonOf(killed.pid);
    assert.ok(isAlive(python));
    killed.kill("SIGKILL");
    await until(() => !isAlive(python));

    const careless = startHost(t, options, `console.log((await ${session}.resume().result).text)`);
    const [output, exit] = await Promise.all([careless.stdout.toArray(), once(careless, "exit")]);
    assert.deepEqual([output.join(""), exit], ["Whole.\n", [0, null]]);
  });

  test("Pyodide leaves no timer that would keep Node running", async (t) => {
    const timers = () => process.getActiveResourcesInfo().filter((kind) => kind === "Timeout").length;
    const before = timers();
    const agent = await createFxAgent({ ...(await serveModel(t, ["Hello."])).options, backend: "wasm" });
    assert.equal((await agent.prompt("Hi").result).text, "Hello.");
    assert.ok(timers() <= before);
    await agent.close();
  });
}
