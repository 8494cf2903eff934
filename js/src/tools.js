// The host's functions: tools, onPermission and onEvent.

import { toBase64 } from "./bytes.js";
import { ToolExecutionError, invalid, optionsOf, toWire } from "./errors.js";

/** Text and images for the model, and JSON `detail` that events show but the model is not sent. */
export class ToolResult {
  constructor(text, options) {
    const { images = [], detail } = optionsOf(options);
    Object.assign(this, { text, images, detail });
  }
}

/** Checks what Python cannot see. Gives the options as JSON, and `offer(peer)`, which lets Python call the functions. */
export function splitOptions({ tools = [], onPermission, onEvent, ...rest }) {
  checkFunctions({ onPermission, onEvent });
  if (!Array.isArray(tools) || !tools.every((tool) => typeof tool?.execute === "function")) {
    throw invalid("tools must be an array of {name, description, inputSchema, idempotent, execute}.");
  }
  const named = new Map(tools.map((tool) => [tool.name, tool]));
  const offer = (peer) =>
    peer.handlers
      .set("execute", async (signal, name, input, about) => {
        const progress = (text) => peer.notify("progress", about.executionId, String(text));
        const result = await named.get(name).execute(input, { ...about, signal, progress });
        if (result instanceof Error) throw new ToolExecutionError(result.message); // As JSON, it would be a success: {}.
        return encoded(result);
      })
      .set("requiresApproval", async (_, name, input) => Boolean(await named.get(name).requiresApproval(input)))
      .set("onPermission", (signal, request) => onPermission({ ...request, signal }))
      .set("onEvent", (_, event) => onEvent(event));
  return { offer, json: { ...rest, tools: tools.map(described), onPermission: !!onPermission, onEvent: !!onEvent } };
}

export function checkFunctions(options) {
  for (const [name, value] of Object.entries(options)) {
    if (value != null && typeof value !== "function") throw invalid(`${name} must be a function.`);
  }
}

function described({ name, description, inputSchema, idempotent, writes, effect, requiresApproval: rule }) {
  if (typeof idempotent !== "boolean" && !effect) {
    throw invalid(
      `Say whether tool ${name} may run twice: idempotent: true if it may be repeated after a crash, ` +
        "or idempotent: false if it must never be.",
    );
  }
  const requiresApproval = typeof rule === "function" ? "function" : rule;
  return { name, description, inputSchema, idempotent, writes, effect, requiresApproval };
}

/** The tool has done its work, so nothing here fails the call: that would invite the model to repeat it. */
function encoded(value) {
  try {
    const { text, images, detail } = value instanceof ToolResult ? value : new ToolResult(value);
    return {
      text: typeof text === "string" ? text : (JSON.stringify(text) ?? "null"),
      images: images.map((image) => btoa(atob(toBase64(image)))),
      detail: JSON.parse(JSON.stringify(detail ?? null)),
    };
  } catch (error) {
    return { text: `The tool ran, but its result could not be encoded: ${toWire(error).message}` };
  }
}
