import claudeAuth from "pi-claude-auth";
import { createAgent } from "pier-agent";

const agent = createAgent({
  model: "anthropic/claude-sonnet-4-5",
  credentials: "local",
  pi: { extensions: [claudeAuth] },
});

console.log((await agent.run({ prompt: "Hello" })).text);
