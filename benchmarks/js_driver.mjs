// One turn on the installed JavaScript package. Prints how long its first agent took to create, and its second.

const [modules, backend, python, baseUrl] = process.argv.slice(2);
const lookUp = {
  name: "look_up",
  description: "Look up a key.",
  inputSchema: { type: "object", properties: { key: { type: "string" } } },
  idempotent: true,
  execute: ({ key }) => [...key].reverse().join(""),
};

async function create() {
  const began = performance.now();
  const { createFxAgent } = await import(`${modules}/libfx/src/index.js`);
  const agent = await createFxAgent({
    backend,
    python,
    model: "m",
    provider: { name: "local", baseUrl },
    tools: [lookUp],
  });
  return [agent, performance.now() - began];
}

const [first, start_ms] = await create();
await first.prompt("Go.").result;
await first.close();
const [second, next_agent_ms] = await create();
await second.close();
console.log(JSON.stringify({ start_ms, next_agent_ms }));
