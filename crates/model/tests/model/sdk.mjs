// Usage: sdk.mjs STAND_IN_URL FOLDER, where FOLDER has the requests that Pier made, in requests.json.
// Has each SDK's client read the stand-in, then type-checks every request and event as a literal.

import assert from "node:assert/strict";
import { readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import Anthropic from "@anthropic-ai/sdk";
import { GoogleGenAI } from "@google/genai";
import OpenAI from "openai";
import ts from "typescript";

const [url, folder] = process.argv.slice(2);
const requests = JSON.parse(readFileSync(join(folder, "requests.json"), "utf8"));
const openai = new OpenAI({ apiKey: "key", baseURL: `${url}/v1` });

const APIS = {
  "anthropic-messages": {
    request: (body) => (body.thinking.block_binding ? "AnthropicBetaRequest" : "AnthropicRequest"),
    event: "AnthropicEvent",
    async read(body) {
      const { content } = await new Anthropic({ apiKey: "key", baseURL: url }).messages.stream(body).finalMessage();
      return [content[1].text, content[2].input];
    },
  },
  "openai-completions": {
    request: () => "CompletionsRequest",
    event: "CompletionsEvent",
    async read(body) {
      const { content, tool_calls } = await openai.chat.completions.stream(body).finalMessage();
      return [content, JSON.parse(tool_calls[0].function.arguments)];
    },
  },
  "openai-responses": {
    request: () => "ResponsesRequest",
    event: "ResponsesEvent",
    async read(body) {
      const { output } = await openai.responses.stream(body).finalResponse();
      return [output[1].content[0].text, JSON.parse(output[2].arguments)];
    },
  },
  "google-generative-ai": {
    request: () => "GoogleRequest",
    event: "GoogleEvent",
    async read({ contents, generationConfig, ...rest }) {
      const { models } = new GoogleGenAI({ apiKey: "key", httpOptions: { baseUrl: url } });
      const config = { ...generationConfig, ...rest };
      const chunks = await Array.fromAsync(await models.generateContentStream({ model: "scripted", contents, config }));
      return [
        chunks.map((chunk) => chunk.text ?? "").join(""),
        chunks.flatMap((chunk) => chunk.functionCalls ?? [])[0].args,
      ];
    },
  },
};

async function events({ path, body }) {
  const headers = { "anthropic-version": "2023-06-01" };
  const response = await fetch(url + path, { method: "POST", headers, body: JSON.stringify(body) });
  assert.equal(response.status, 200);
  return [...(await response.text()).matchAll(/^data: (\{.*)/gm)].map(([, data]) => JSON.parse(data));
}

/** `reasoning_content` is DeepSeek's addition to Chat Completions, which OpenAI's types do not have. */
const literal = (type, value) =>
  `(${JSON.stringify(value, (key, field) => (key === "reasoning_content" ? undefined : field))}) satisfies ${type};`;

/** `value` with one key misspelt, wherever it is. */
const misspelt = (value, key) => JSON.parse(JSON.stringify(value).replace(`"${key}":`, `"${key}_":`));

const lines = [readFileSync(new URL("sdk-types.ts", import.meta.url), "utf8")];
for (const [name, api] of Object.entries(APIS)) {
  const made = requests.filter((request) => request.api === name);
  const [{ body }] = made;
  assert.deepEqual(await api.read(body), ["Reading it now.", { path: "a" }], name);
  for (const request of made) {
    lines.push(literal(api.request(request.body), request.body));
    lines.push(...(await events(request)).map((event) => literal(api.event, event)));
  }
  // The negative controls: the check must notice a wrong name deep in a request, and one in an event.
  lines.push("// @ts-expect-error", literal(api.request(body), misspelt(body, "description")));
  const call = (await events(made[0])).find((event) => JSON.stringify(event).includes('"name":'));
  lines.push("// @ts-expect-error", literal(api.event, misspelt(call, "name")));
}

const file = join(folder, "check.mts");
writeFileSync(file, lines.join("\n"));
symlinkSync(new URL("../../../../node_modules", import.meta.url), join(folder, "node_modules"));
const options = { strict: true, skipLibCheck: true, types: [], module: ts.ModuleKind.NodeNext };
const problems = ts.getPreEmitDiagnostics(ts.createProgram([file], options));
assert.equal(ts.formatDiagnostics(problems, ts.createCompilerHost(options)), "");
