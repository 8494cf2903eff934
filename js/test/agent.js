// What holds on either backend.

import assert from "node:assert/strict";
import { once } from "node:events";
import { test } from "node:test";

import { ToolExecutionError, ToolResult, createFxAgent, local } from "libfx";

import { MapPersistence, PNG, all, first, scratch, serveModel, tool, until } from "./support.js";

const said = (request) => request.body.messages.map(({ content }) => content);
const results = (events) => events.filter(({ type }) => type === "tool_end");

export function testAgent(backend) {
  const closing = async (agent, work) => work(agent).finally(() => agent.close({ timeout: 2 }));
  const using = async (options, work) => closing(await createFxAgent({ backend, ...options }), work);
  const store = async (t) =>
    backend === "native" ? { durability: local(await scratch(t)) } : { persistence: new MapPersistence() };

  test("a turn calls the host's tools, and no others, and can be read in every way", async (t) => {
    const calls = [["add", { a_b: 2, c: 3 }], ["add", { c: "x" }], ["big"], ["picture"], ["decline"], ["miss"]];
    const answer = { calls: [["final_output", { answer: 7 }]] };
    const model = await serveModel(t, [{ calls }, "It is 5 \u2028 😀", answer]);
    const [contexts, diagnostics] = [[], []];
    const add = ({ a_b, c }, context) => (contexts.push(context), context.progress("carrying"), { sum_of: a_b + c });
    const tools = [
      tool("add", add, { idempotent: true, inputSchema: { type: "object", properties: { c: { type: "number" } } } }),
      tool("big", () => 1n),
      tool("picture", () => new ToolResult("A dot.", { images: [PNG], detail: { of_what: "dot" } })),
      tool("decline", () => Promise.reject(new ToolExecutionError("No such order."))),
      tool("miss", () => new Error("No such page."), { idempotent: true }),
    ];
    const onEvent = (event) => (diagnostics.push(event), Promise.reject(new Error("ignored")));
    await using({ ...model.options, ...(await store(t)), instructions: "Be brief.", tools, onEvent }, async (agent) => {
      assert.equal(agent.backend, backend);
      const session = agent.session("s1", { context: { user_id: 7 } });
      const turn = session.prompt(["Add \ud800", { type: "image", data: PNG }], { messageId: "m1" });
      assert.deepEqual(await turn.accepted, { messageId: "m1", sessionId: "s1" });
      const events = await all(turn);
      const { stopReason, text, usage, error, repeated } = await turn.result;
      assert.deepEqual([stopReason, text, error, repeated], ["end_turn", "It is 5 \u2028 😀", null, false]);
      assert.ok(usage.inputTokens > 0);

      const ended = results(events).sort((a, b) => a.id.localeCompare(b.id));
      const [added, , big, picture, declined, missed] = ended;
      assert.deepEqual(
        ended.map(({ isError }) => isError),
        [false, true, false, false, true, true],
      );
      assert.equal(added.content, '{"sum_of":5}');
      assert.match(big.content, /The tool ran, but its result could not be encoded/);
      assert.deepEqual([picture.detail, picture.images[0].mimeType], [{ of_what: "dot" }, "image/png"]);
      assert.equal(declined.status, "failed");
      assert.match(missed.content, /"No such page."/);
      assert.match(declined.content, /"No such order."/);
      assert.equal(events.find(({ type }) => type === "tool_progress").text, "carrying");
      assert.deepEqual(
        contexts.map((c) => [c.sessionId, c.callId, c.context]),
        [["s1", "c1_0", { user_id: 7 }]],
      );

      const [asked] = model.requests;
      assert.deepEqual(asked.body.tools.map((each) => each.function.name).sort(), tools.map(({ name }) => name).sort());
      assert.equal(said(asked)[0], "Be brief.");
      assert.ok(JSON.stringify(asked.body).includes(PNG.toString("base64")));
      assert.equal(diagnostics.find(({ type }) => type === "transport.response").status, 200);

      const ndjson = await new Response(turn.readable).text();
      const lines = ndjson
        .trim()
        .split(/[\n\u2028]/)
        .map((line) => JSON.parse(line));
      assert.deepEqual(lines, await all(turn.lines()));
      assert.deepEqual([lines[0].type, lines.at(-1).type], ["turn_start", "turn_end"]);
      assert.deepEqual(await first(session.stream(lines.at(-2).cursor), "turn_end"), lines.at(-1));

      assert.equal((await session.prompt("Again", { messageId: "m1" }).result).repeated, true);
      assert.equal((await agent.prompt("A number", { output: { type: "integer" } }).result).output, 7);
    });
  });

  test("a tool that throws ends the turn with an error, and what was stored is kept", async (t) => {
    const steps = [{ calls: [["send"], ["fail"], ["send"]] }, { calls: [["odd"], ["slow"]] }, "Back."];
    const model = await serveModel(t, steps);
    const ran = [];
    const tools = [
      tool("send", () => (ran.push("send"), "Sent.")),
      tool("fail", () => (ran.push("fail"), Promise.reject(new RangeError("no paper for sk-very-secret")))),
      tool("odd", () => (ran.push("odd"), Promise.reject(Object.create(null))), { idempotent: true }),
      tool("slow", () => until(() => ran.length === 5).then(() => "Read."), { idempotent: true }),
    ];
    const provider = { ...model.options.provider, apiKey: "sk-very-secret" };
    const options = { model: "m", provider, ...(await store(t)), tools };
    const outcome = async (turn) => {
      const [{ stopReason, error }, events] = [await turn.result, await all(turn)];
      assert.deepEqual([stopReason, error.code], ["error", "FX_TOOL_THREW"]);
      assert.doesNotMatch(JSON.stringify([error, events]), /very-secret/);
      return [error.message, Object.fromEntries(results(events).map(({ id, status }) => [id, status]))];
    };
    await using(options, async (agent) => {
      const [message, writes] = await outcome(agent.session("s").prompt("Write"));
      assert.match(message, /The tool fail threw: RangeError: no paper/);
      assert.deepEqual(writes, { c1_0: "succeeded", c1_1: "outcome_unknown", c1_2: "failed" });
      const [, reads] = await outcome(agent.session("s").prompt("Read"));
      assert.deepEqual(reads, { c2_0: "failed", c2_1: "succeeded" });
    });
    await using(options, async (agent) => {
      assert.equal((await agent.session("s").resume().result).stopReason, "idle");
      assert.equal((await agent.session("s").prompt("Go on").result).text, "Back.");
    });
    assert.deepEqual(ran, ["send", "fail", "odd", "odd", "odd"]);
    assert.match(said(model.requests[2]).join(), /Sent\..*no paper.*Read\./s);
  });

  test("a turn is steered, cancelled and aborted", async (t) => {
    const stalled = { text: "Once upon", stall: true };
    const model = await serveModel(t, [stalled, "Shorter.", stalled, { calls: [["wait"]] }, { calls: [["finish"]] }]);
    const stopped = (signal, progress) => (progress("waiting"), once(signal, "abort"));
    const tools = [
      tool("wait", (_, { signal, progress }) => stopped(signal, progress).then(() => signal.throwIfAborted())),
      tool("finish", (_, { signal, progress }) => stopped(signal, progress).then(() => "Sent all the same.")),
    ];
    await using({ ...model.options, ...(await store(t)), tools }, async (agent) => {
      const session = agent.session();
      const steered = session.prompt("Tell a story");
      await first(steered, "text_delta");
      assert.equal(await session.steer("Be short", { messageId: "steer" }), "steer");
      assert.equal((await steered.result).text, "Shorter.");
      assert.deepEqual(said(model.requests[1]).slice(0, 2), ["Tell a story", "Once upon"]);
      assert.match(said(model.requests[1])[2], /Be short/);

      const cancelled = session.prompt("Another");
      await first(cancelled, "text_delta");
      await session.cancel();
      assert.equal((await cancelled.result).stopReason, "cancelled");
      await model.requests[2].left;

      for (const status of ["outcome_unknown", "succeeded"]) {
        const controller = new AbortController();
        const aborted = session.prompt("Call", { signal: controller.signal });
        await first(aborted, "tool_progress");
        controller.abort();
        assert.equal((await aborted.result).stopReason, "cancelled");
        assert.equal((await first(aborted, "tool_end")).status, status);
      }

      const never = agent.session().prompt("Never", { signal: AbortSignal.abort() });
      assert.equal((await never.result).stopReason, "cancelled");
      await assert.rejects(never.accepted, { code: "FX_NOT_STORED" });
      assert.equal((await agent.listSessions()).length, 1);
    });
  });

  test("settings and permissions apply, and sessions open again, by id and from a checkpoint", async (t) => {
    const pay = (amount) => ({ calls: [["pay", { amount }]] });
    const model = await serveModel(t, [
      pay(1),
      "Paid.",
      pay(2),
      pay(3),
      pay(4),
      "Done.",
      "Other.",
      pay(500),
      "Big.",
      "Seeded.",
    ]);
    const [paid, asked] = [[], []];
    const decisions = [() => "reject_once", () => assert.fail("no answer"), () => "allow_once"];
    const onPermission = ({ name, input, mode }) => (asked.push([name, input.amount, mode]), decisions.shift()());
    const requiresApproval = async ({ amount }) => amount > 100;
    const options = {
      ...model.options,
      tools: [tool("pay", ({ amount }) => void paid.push(amount), { requiresApproval })],
    };
    const kept = await store(t);
    const checkpoint = await using({ ...options, ...kept, onPermission }, async (agent) => {
      const session = agent.session("a");
      await session.prompt("Pay").result;
      await session.setMode("ask");
      await session.setModel({ id: "m2" });
      await session.setConfigOption("effort", "low");
      await session.prompt("Pay more").result;
      assert.deepEqual([paid, asked], [[1, 4], [2, 3, 4].map((amount) => ["pay", amount, "ask"])]);
      assert.deepEqual([model.requests[2].body.model, model.requests[2].body.reasoning_effort], ["m2", "low"]);
      const saved = await session.checkpoint();
      agent.session("b", { scope: "mine" }).prompt("Unread"); // Closing waits for it.
      await agent.close();
      return saved;
    });

    await using({ ...options, ...kept }, async (agent) => {
      const [latest] = await agent.listSessions({ limit: 1 });
      assert.deepEqual([latest.id, latest.title, latest.turns, latest.waitingOn], ["b", "Unread", 1, "user_message"]);
      assert.deepEqual(
        (await agent.listSessions({ after: latest })).map(({ id }) => id),
        ["a"],
      );
      const session = await agent.openSession("a");
      assert.deepEqual(
        session.history.slice(0, 4).map(({ role }) => role),
        ["user", "assistant", "tool", "assistant"],
      );
      assert.deepEqual(session.history[1].calls[0].input, { amount: 1 });
      assert.deepEqual(
        (await session.messages({ limit: 1 })).messages.map(({ text }) => text),
        ["Done."],
      );
      assert.equal((await session.resume().result).stopReason, "idle");

      const waiting = session.prompt("Pay a lot");
      const interrupt = await first(waiting, "interrupt_raised");
      assert.deepEqual((await session.snapshot()).interrupts, [interrupt]);
      assert.equal(await session.resolveInterrupt(interrupt.id, true), true);
      assert.deepEqual([(await waiting.result).text, paid], ["Big.", [1, 4, 500]]);

      await session.remove();
      await assert.rejects(agent.openSession("a"), { code: "FX_SESSION_NOT_FOUND" });
    });

    await using({ ...options, ...(await store(t)), checkpoint }, async (agent) => {
      await agent.prompt("Go on").result;
      assert.deepEqual(said(model.requests.at(-1)).slice(-2), ["Done.", "Go on"]);
    });
  });

  test("bad input is refused by name, and a key goes only to its provider", async (t) => {
    const elsewhere = await serveModel(t, []);
    const location = `${elsewhere.options.provider.baseUrl}/chat/completions`;
    const model = await serveModel(t, [
      (response) => response.writeHead(307, { location }).end(),
      (response) => response.writeHead(401).end('{"error": {"message": "Bad key sk-very-secret"}}'),
      "Still here.",
    ]);
    const create = (options) => createFxAgent({ backend, ...model.options, ...options });
    await assert.rejects(
      create({ tools: [tool("t", () => {}, { idempotent: undefined })] }),
      /idempotent: true.*idempotent: false/,
    );
    await assert.rejects(create({ onEvent: "log" }), { name: "TypeError", message: /onEvent/ });
    await assert.rejects(create({ provider: { name: "p", baseURL: "x" } }), { name: "TypeError", message: /baseURL/ });

    const [persistence, diagnostics] = [new MapPersistence(), []];
    const provider = { ...model.options.provider, apiKey: "sk-very-secret" };
    const options = {
      model: "m",
      provider,
      persistence,
      limits: { inputBytes: 4096 },
      onEvent: (e) => diagnostics.push(e),
    };
    const agent = await using(options, async (agent) => {
      const nested = JSON.parse("[".repeat(2000) + "]".repeat(2000));
      await assert.rejects(agent.session("a b").prompt("Hi").result, { code: "FX_SESSION_ID_INVALID" });
      await assert.rejects(agent.session("a", { context: nested }).prompt("Hi").result, /nested/);
      await assert.rejects(all(agent.prompt(" ")), { name: "RangeError", code: "FX_INVALID_ARGUMENT" });
      await assert.rejects(agent.prompt("x".repeat(5000)).accepted, { code: "FX_INPUT_TOO_LARGE" });
      await assert.rejects(agent.prompt("Hi", { messageID: "m" }).result, /messageID/);
      await assert.rejects(agent.session().setMode("yolo"), /ask or code/);
      assert.throws(() => agent.prompt([{ type: "image", file: "photo.png" }]), /Uint8Array/);
      assert.throws(() => agent.session("a", { context: 1n }), /no JSON form/);
      assert.throws(() => agent.session("a").compact("focus"), /options must be an object, not a string/);
      await assert.rejects(agent.close(5), { code: "FX_INVALID_ARGUMENT" });
      await assert.rejects(agent.session("a", null).prompt(" ", null).result, { name: "RangeError" });
      await assert.rejects(agent.session("a").steer(" ", null), { name: "RangeError" });
      assert.deepEqual(await agent.listSessions(null), []);
      assert.deepEqual(persistence.list(), []);

      const [moved, refused] = [await agent.prompt("One").result, await agent.prompt("Two").result];
      assert.deepEqual([moved.stopReason, refused.error.code, elsewhere.requests], ["error", "FX_MODEL_AUTH", []]);
      assert.equal(model.requests[0].headers.authorization, "Bearer sk-very-secret");
      assert.equal((await agent.prompt("Three").result).text, "Still here.");
      assert.doesNotMatch(JSON.stringify([moved, refused, diagnostics, [...persistence.sessions]]), /very-secret/);
      return agent;
    });
    await assert.rejects(agent.prompt("Late").result, { code: "FX_AGENT_CLOSED" });
  });

  test("a host's persistence that fails, or has moved on, stops the turn and loses nothing", async (t) => {
    const model = await serveModel(t, [{ calls: [["send"]] }, "Recovered."]);
    const [persistence, urls] = [new MapPersistence(), []];
    let sent = 0;
    const failing = Object.assign(Object.create(persistence), {
      append: (...args) => (sent ? Promise.reject(new Error("disk full")) : persistence.append(...args)),
    });
    const fetch = (url, init) => (urls.push(url), globalThis.fetch(url, init));
    const options = { ...model.options, fetch, tools: [tool("send", () => ++sent)] };
    await using({ ...options, persistence: failing }, async (agent) => {
      await assert.rejects(agent.session("s").prompt("Send").result, {
        code: "FX_JOURNAL_APPEND_FAILED",
        message: /disk full/,
      });
    });
    await using({ ...options, persistence }, async (stale) => {
      const behind = await stale.openSession("s");
      await using({ ...options, persistence }, async (agent) => {
        const turn = agent.session("s").resume();
        assert.deepEqual([(await turn.result).text, sent], ["Recovered.", 1]);
        assert.equal((await first(turn, "tool_end")).status, "outcome_unknown");
      });
      await assert.rejects(behind.prompt("Me too").result, { code: "FX_FENCED" });

      persistence.sessions.set("damaged", [persistence.load("s")[0], "{"]);
      await assert.rejects(stale.openSession("damaged"), { code: "FX_JOURNAL_INVALID" });
      assert.deepEqual(
        (await stale.listSessions()).map(({ id }) => id),
        ["s"],
      );
      await stale.session("damaged").remove();
      assert.deepEqual(persistence.list(), ["s"]);
    });
    assert.deepEqual(urls, Array(2).fill(`${model.options.provider.baseUrl}/chat/completions`));
  });

  test("a reader that lags, or stops, holds nothing up, and a key comes from the environment", async (t) => {
    const model = await serveModel(t, [{ calls: Array(40).fill(["note"]) }, "Noted."]);
    Object.assign(process.env, { OPENAI_API_KEY: "sk-from-env", OPENAI_BASE_URL: model.options.provider.baseUrl });
    t.after(() => delete process.env.OPENAI_API_KEY && delete process.env.OPENAI_BASE_URL);
    const options = { ...(await store(t)), tools: [tool("note", () => "", { idempotent: true })] };
    await using({ ...options, ...model.options }, async (agent) => {
      const turn = agent.prompt("Note");
      const [lagging, stopped] = [turn.lines(), agent.session(agent.sessionId).stream()];
      await Promise.all([lagging.next(), stopped.next(), turn.result]);
      await agent.close();
      assert.equal(results(await all(lagging)).length, 40);
    });
    await using({ ...options, model: "openai/gpt-5" }, (agent) => agent.prompt("Hello").result);
    assert.deepEqual(
      model.requests.map(({ headers }) => headers.authorization),
      [undefined, undefined, "Bearer sk-from-env"],
    );
  });
}
