import { createAgent } from "pier-agent";
import { defineExtension } from "pier-agent/pi";

const cost = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 };

const corp = defineExtension((pi) => {
  pi.registerProvider("corporate-ai", {
    baseUrl: `${process.env.STAND_IN_URL}/v1`,
    apiKey: "$CORPORATE_AI_KEY",
    api: "openai-completions",
    models: [
      { id: "coder", name: "Coder", reasoning: false, input: ["text"], cost, contextWindow: 128_000, maxTokens: 4096 },
    ],
  });
});

const agent = createAgent({ model: "corporate-ai/coder", pi: { extensions: [corp] } });

console.log((await agent.run({ prompt: "Hello" })).text);
