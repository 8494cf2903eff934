// Holds conversations through the `ai` package's own chat client, which is what useChat wraps.
// Usage: node chats.mjs FOLDER_WITH_AI URL. It prints "go" when the model should go on, and last what each chat showed.
import { createRequire } from "node:module";

const [folder, url] = process.argv.slice(2);
const ai = await import(createRequire(`${folder}/`).resolve("ai"));
const seen = {};

class Chat extends ai.AbstractChat {
  constructor(id, fetch) {
    const state = {
      status: "ready",
      messages: [],
      pushMessage: (message) => state.messages.push(structuredClone(message)),
      popMessage: () => state.messages.pop(),
      replaceMessage: (index, message) => (state.messages[index] = structuredClone(message)),
      snapshot: (thing) => structuredClone(thing),
    };
    super({
      id,
      state,
      transport: new ai.DefaultChatTransport({ api: `${url}/chat`, fetch }),
      sendAutomaticallyWhen: ai.lastAssistantMessageIsCompleteWithApprovalResponses,
      onFinish: ({ finishReason }) => {
        this.finishReason = finishReason;
        this.finished?.();
      },
    });
  }

  part(test) {
    return this.lastMessage.parts.findLast(test);
  }

  async decide(approved, reason) {
    const { id } = this.part((part) => part.state === "approval-requested").approval;
    const finished = new Promise((resolve) => (this.finished = resolve));
    await this.addToolApprovalResponse({ id, approved, reason });
    await finished;
    await new Promise(setImmediate);
  }

  async note(name) {
    await ai.validateUIMessages({ messages: this.messages });
    const parts = this.lastMessage.parts.filter((part) => part.type !== "step-start");
    const shown = parts.map((part) => [part.type, part.text ?? part.output ?? part.state ?? part.data]);
    seen[name] = { finish: this.finishReason, error: this.error?.message, messages: this.messages.length, shown };
  }
}

/** A fetch that calls `then` when a response first has text in it. If that throws, the response fails. */
function atFirstText(then) {
  let reached = false;
  return async (...request) => {
    const response = await fetch(...request);
    async function* body() {
      for await (const bytes of response.body) {
        yield bytes;
        if (!reached && (reached = Buffer.from(bytes).includes("text-delta"))) await then();
      }
    }
    return new Response(ReadableStream.from(body()), response);
  };
}

let chat = new Chat("refunds");
await chat.sendMessage({ text: "refund 17 18" });
await chat.note("asks");
await chat.decide(true);
await chat.note("asks again");
chat = new Chat("refunds"); // The page is reloaded.
await chat.resumeStream();
await chat.decide(false, "Too late.");
await chat.note("decided");

await chat.sendMessage({ text: "refund 19" });
await chat.sendMessage({ text: "Never mind" });
await chat.note("passed over");
await chat.regenerate();
await chat.note("sent again");

chat = new Chat("question");
await chat.sendMessage({ text: "ask" });
await chat.note("question");
const { toolCallId, tool } = chat.part((part) => part.type === "data-question").data;
await chat.addToolOutput({ tool, toolCallId, output: "blue" });
await chat.sendMessage();
await chat.note("answered");

chat = new Chat("delegation");
await chat.sendMessage({ text: "delegate refund 20" });
await chat.decide(true);
await chat.note("delegated");

const cut = async () => {
  await new Promise(setImmediate);
  throw new TypeError("network error");
};
let cuts = 0;
const story = [atFirstText(cut), atFirstText(() => console.log("go"))];
chat = new Chat("story", (...request) => story[cuts++](...request));
await chat.sendMessage({ text: "story" });
await chat.note("cut");
await chat.resumeStream();
await chat.note("resumed");

chat = new Chat("failures", atFirstText(() => console.log("go")));
await chat.sendMessage({ text: "flaky" });
await chat.note("retried");
await chat.sendMessage({ text: "break" });
seen.failed = chat.error.message;

console.log(JSON.stringify(seen));
