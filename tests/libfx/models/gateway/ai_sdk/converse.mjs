// Has the AI SDK hold a conversation with a loopback Gateway: node converse.mjs BASE_URL PICTURE_AS_BASE64
import { createGateway } from "@ai-sdk/gateway";
import { jsonSchema, stepCountIs, streamText, tool } from "ai";

const [baseURL, base64] = process.argv.slice(2);
const picture = Buffer.from(base64, "base64");
const gateway = createGateway({ baseURL, apiKey: "key" });
const inputSchema = jsonSchema({ type: "object" });

const result = streamText({
  model: gateway("anthropic/claude-opus-5"),
  instructions: "Be brief.",
  messages: [{ role: "user", content: [{ type: "text", text: "Go." }, { type: "file", mediaType: "image/png", data: picture }] }],
  reasoning: "high",
  maxOutputTokens: 9000,
  providerOptions: { gateway: { caching: "auto", order: ["bedrock"], only: ["bedrock"] } },
  tools: {
    echo: tool({ description: "Echo.", inputSchema, execute: ({ text }) => text }),
    look: tool({
      description: "Look.",
      inputSchema,
      execute: () => "A picture.",
      toModelOutput: ({ output }) => ({
        type: "content",
        value: [{ type: "text", text: output }, { type: "file", mediaType: "image/png", data: { type: "data", data: picture } }],
      }),
    }),
    perplexity_search: gateway.tools.perplexitySearch({ maxResults: 10, searchDomainFilter: ["-example.com"] }),
  },
  stopWhen: stepCountIs(5),
  maxRetries: 0,
  onError: ({ error }) => {
    throw error;
  },
});
console.log(await result.text);
