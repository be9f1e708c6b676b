import { createAgent } from "pier-agent";
import { defineExtension } from "pier-agent/pi";
import { Type } from "typebox";
import { z } from "zod";

const audit = defineExtension((pi) => {
  pi.on("tool_call", async (event) => {
    console.log("tool:", event.toolName);
  });

  pi.registerTool({
    name: "record_finding",
    label: "Record Finding",
    description: "Record a single audit finding.",
    parameters: Type.Object({ finding: Type.String() }),
    execute: async (_id, params) => ({
      content: [{ type: "text", text: `recorded: ${params.finding}` }],
      details: {},
    }),
  });
});

const agent = createAgent({
  model: "openai/gpt-5.1",
  pi: { extensions: [audit] },
});

console.log((await agent.run({ prompt: "Audit it", schema: z.object({ summary: z.string() }) })).data.summary);
