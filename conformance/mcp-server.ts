// An MCP server on standard input and output with one tool, for packages that connect to one.

import { createInterface } from "node:readline";

const shout = {
  name: "shout",
  description: "Repeats a text in capitals.",
  inputSchema: { type: "object", properties: { text: { type: "string" } }, required: ["text"] },
};

for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params } = JSON.parse(line);
  const results: Record<string, object> = {
    initialize: {
      protocolVersion: "2025-06-18",
      capabilities: { tools: {} },
      serverInfo: { name: "sample", version: "1" },
    },
    "tools/list": { tools: [shout] },
    "tools/call": { content: [{ type: "text", text: params?.arguments?.text?.toUpperCase() }] },
  };
  const reply =
    method in results ? { result: results[method] } : { error: { code: -32601, message: "No such method" } };
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, ...reply }));
}
