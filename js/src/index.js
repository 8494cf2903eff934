export { createFxAgent, local, memory } from "./agent.js";
export { FxError, ToolExecutionError } from "./errors.js";
export { indexedDbPersistence } from "./indexeddb.js";
export { createFxTerminal, xtermAdapter } from "./terminal.js";
export { ToolResult } from "./tools.js";
