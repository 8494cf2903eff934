// Compiled and never run. Each expected error is a mistake that the declarations must catch.

import { Terminal } from "@xterm/headless";
import {
  FxError,
  ToolResult,
  createFxAgent,
  createFxTerminal,
  indexedDbPersistence,
  local,
  memory,
  xtermAdapter,
} from "libfx";
import type { Tool } from "libfx";

const refund: Tool<{ orderId: string }> = {
  name: "refund",
  description: "Refund an order.",
  inputSchema: { type: "object" },
  idempotent: false,
  requiresApproval: ({ orderId }) => orderId.startsWith("big"),
  execute: async ({ orderId }, { executionId }) => new ToolResult(orderId, { detail: { executionId } }),
};

const agent = await createFxAgent({
  model: { id: "m", effort: "low" },
  provider: { name: "local", baseUrl: "http://127.0.0.1:8080/v1" },
  tools: [refund],
  persistence: indexedDbPersistence(),
  fetch,
  onPermission: async ({ name }) => (name === "refund" ? "allow_once" : undefined),
  onEvent: ({ type }) => console.log(type),
});
const session = await agent.openSession((await agent.listSessions({ limit: 1 }))[0].id);
const turn = session.prompt(["Look", { type: "image", data: new Uint8Array() }], { signal: AbortSignal.timeout(1) });
for await (const event of turn) {
  if (event.type === "text_delta") event.delta satisfies string;
  if (event.type === "tool_end") event.isError satisfies boolean;
  // @ts-expect-error Only some events have a delta.
  event.delta;
}
for await (const line of session.stream()) if (line.type === "turn_end") line.usage.inputTokens satisfies number;
new Response(turn.readable);
(await turn.result).error?.code satisfies string | undefined;
await createFxAgent({ checkpoint: await session.checkpoint(), durability: memory() }).catch(
  (e) => e instanceof FxError && e.code,
);
const shell = await createFxTerminal({ terminal: xtermAdapter(new Terminal()), durability: local("sessions") });
(await shell.exited) satisfies number;

// @ts-expect-error A tool says whether it may run twice.
createFxAgent({ tools: [{ name: "t", description: "", inputSchema: {}, execute() {} }] });
// @ts-expect-error There is no such backend.
createFxAgent({ backend: "gpu" });
// @ts-expect-error Nor such a decision.
createFxAgent({ onPermission: () => true });
// @ts-expect-error Nor such a mode.
session.setMode("yolo");
