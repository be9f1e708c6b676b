// pi-durable on SQLite, with its core tools and the standard extension in its own form.

import { readFileSync } from "node:fs";
import { BACKGROUND_CONTEXT as context } from "@earendil-works/chord/context";
import { openAICompletionsApi } from "@earendil-works/pi-ai/api/openai-completions.lazy";
import { createModels, createProvider } from "@earendil-works/pi-ai/models";
import {
  AssistantEntry,
  createRegistry,
  defineExtension,
  defineTool,
  Harness,
  hook,
  ToolTask,
} from "@earendil-works/pi-durable";
import { openNodeSqliteStorage } from "@earendil-works/pi-durable/storage/sqlite/node";
import { CodingTools } from "@earendil-works/pi-durable/tools";
import { num, obj, str } from "@earendil-works/pi-schema";
import { MODEL, PROVIDER, serve } from "../serve.ts";

let checked = 0;
const check = hook(ToolTask, {
  beforeTool() {
    checked += 1;
    return undefined;
  },
});
const repeat = defineTool({
  name: "repeat",
  description: "Repeat a text.",
  parameters: obj({ text: str(), times: num() }),
  execute: async ({ text, times }) => ({ output: [{ type: "text", text: `ok ${checked}: ${text.repeat(times)}` }] }),
});
const registry = createRegistry();
registry.install(CodingTools);
registry.install(defineExtension({ name: "standard", tools: [repeat], hooks: [check] }));

const scripted = JSON.parse(readFileSync(".pi/agent/models.json", "utf8")).providers[PROVIDER];
const { api, baseUrl, apiKey } = scripted;
const models = createModels();
models.setProvider(
  createProvider({
    id: PROVIDER,
    auth: { apiKey: { name: "Scripted", resolve: async () => ({ auth: { apiKey } }) } },
    models: [{ ...scripted.models[0], name: MODEL, provider: PROVIDER, api, baseUrl }],
    api: openAICompletionsApi(),
  }),
);

const harness = await Harness.open(await openNodeSqliteStorage("durable.sqlite"), { models, registry }, context);

serve(async () => {
  const agent = { model: { provider: PROVIDER, modelId: MODEL } };
  const conversation = await harness.createConversation({ ownership: { kind: "ownerless" }, agent }, context);
  return {
    async run(content) {
      const settled = await (await conversation.submit({ type: "input", content }, context)).wait(context);
      if (settled.status !== "done" || settled.type !== "input") throw new Error(JSON.stringify(settled));
      const answer = await conversation.commit((tx) => tx.entry(AssistantEntry, settled.answer), context);
      const message = answer?.model?.[0];
      return message?.role === "assistant" ? message.content.find((part) => part.type === "text")?.text : undefined;
    },
  };
});
