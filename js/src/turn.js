import { invalid, optional, optionsOf, toWire } from "./errors.js";

const NO_TOKENS = { inputTokens: 0, outputTokens: 0, cacheReadTokens: 0, cacheWriteTokens: 0, reasoningTokens: 0 };

export async function* parsed(lines) {
  for await (const line of lines) yield JSON.parse(line);
}

/** A view of one turn, which runs to its end whether or not anyone reads it. */
export class Turn {
  #peer;
  #handle;
  #readable;

  constructor(peer, session, method, args, given) {
    const { signal, ...options } = optionsOf(given);
    if (signal != null && typeof signal.addEventListener !== "function")
      throw invalid("signal must be an AbortSignal.");
    this.#peer = peer;
    this.#handle = peer.handle();
    peer.notify("turn", this.#handle, session, method, args, { ...options, aborted: Boolean(signal?.aborted) });
    const accepted = peer.call("get", this.#handle, "accepted");
    this.accepted = optional(accepted.then(([messageId, sessionId]) => ({ messageId, sessionId })));
    const cancel = () => optional(this.cancel());
    signal?.addEventListener("abort", cancel);
    this.result = optional(
      peer
        .call("get", this.#handle, "result")
        .catch(async (error) => ({ ...(await this.#lost(error)), text: "", output: null }))
        .finally(() => signal?.removeEventListener("abort", cancel)),
    );
  }

  [Symbol.asyncIterator]() {
    return parsed(this.#follow(false));
  }

  lines() {
    return parsed(this.#follow(true));
  }

  get readable() {
    if (this.#readable) return this.#readable;
    const [lines, encoder] = [this.#follow(true), new TextEncoder()];
    const source = {
      async pull(controller) {
        const { done, value } = await lines.next();
        if (done) controller.close();
        else controller.enqueue(encoder.encode(value));
      },
      cancel: () => void optional(lines.return()), // Not awaited: it follows a read, which may be long in coming.
    };
    return (this.#readable = new ReadableStream(source, { highWaterMark: 0 }));
  }

  async cancel() {
    await this.#peer.call("invoke", this.#handle, "cancel", [], {});
  }

  async *#follow(whole) {
    try {
      yield* this.#peer.lines("follow_turn", this.#handle, whole);
    } catch (error) {
      const end = await this.#lost(error);
      const { messageId } = await this.accepted;
      // As for any end that the journal lacks, its cursor is 0.
      if (whole) yield `${JSON.stringify({ type: "turn_end", cursor: 0, epoch: 0, messageId, ...end })}\n`;
    }
  }

  /** How a turn ends when its backend dies. Any other error is thrown, as is one that came before it was stored. */
  async #lost(error) {
    if (error.code !== "FX_BACKEND_EXITED") throw error;
    await this.accepted;
    const usage = { ...NO_TOKENS, estimated: true, cost: null };
    return { stopReason: "error", usage, error: toWire(error), endedBySteer: false, repeated: false };
  }
}
