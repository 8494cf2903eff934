/** `code` is stable, and the message is for people. */
export class FxError extends Error {
  name = "FxError";

  constructor(message, code, options) {
    super(message, options);
    this.code = code;
  }
}

/** Tells the model that a call failed, and the turn goes on. Anything else that a tool throws ends the turn. */
export class ToolExecutionError extends FxError {
  name = "ToolExecutionError";

  constructor(message, options) {
    super(message, "FX_TOOL_FAILED", options);
  }
}

export const invalid = (message) => Object.assign(new TypeError(message), { code: "FX_INVALID_ARGUMENT" });

/** `null` stands for none, as it does for a single option. */
export function optionsOf(options) {
  if (options == null || typeof options === "object") return options ?? {};
  throw invalid(`options must be an object, not a ${typeof options}.`);
}

export const unavailable = (message, cause) => new FxError(message, "FX_BACKEND_UNAVAILABLE", cause && { cause });

export function fromWire({ name, message, code }) {
  const Kind = { TypeError, RangeError }[name] ?? FxError;
  return Object.assign(new Kind(message), { name, code });
}

/** Anything can be thrown, even what cannot be made a string. */
export function toWire(thrown) {
  try {
    const { name = "Error", message = thrown, code = null } = thrown ?? {};
    return { name: String(name), message: String(message), code: code && String(code) };
  } catch {
    return { name: "Error", message: "a value that cannot be shown", code: null };
  }
}

/** For a promise that nobody need await. */
export function optional(promise) {
  promise.catch(() => {});
  return promise;
}
