// A scripted stand-in for a model, on the Chat Completions protocol. The wire formats have their own, strict tests.

import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";

export const MODEL_KEY = "key-of-the-scripted-model";

/** Text that is sent in pieces, waiting for any promise among them; or a tool call. */
export type Answer = (string | Promise<unknown>)[] | { tool: string; input: object };

export interface Model {
  url: string;
  /** The next requests' answers. Once they are used up, it says "ready". */
  script(...answers: Answer[]): void;
  stop(): void;
}

export async function startModel(): Promise<Model> {
  const answers: Answer[] = [];
  const server = createServer(async (request, response) => {
    await json(request);
    if (request.headers.authorization !== `Bearer ${MODEL_KEY}`) {
      const error = { message: "Incorrect API key provided", type: "invalid_request_error", code: "invalid_api_key" };
      return response.writeHead(401, { "content-type": "application/json" }).end(JSON.stringify({ error }));
    }
    response.writeHead(200, { "content-type": "text/event-stream" });
    const send = (chunk: object) => response.write(`data: ${JSON.stringify({ id: "reply", ...chunk })}\n\n`);
    const delta = (delta: object, finish_reason?: string) => send({ choices: [{ index: 0, delta, finish_reason }] });
    const answer = answers.shift() ?? ["ready"];
    if (Array.isArray(answer)) {
      for (const piece of answer) typeof piece === "string" ? delta({ content: piece }) : await piece;
      delta({}, "stop");
    } else {
      const call = { name: answer.tool, arguments: JSON.stringify(answer.input) };
      delta({ tool_calls: [{ index: 0, id: "call", type: "function", function: call }] }, "tool_calls");
    }
    send({ choices: [], usage: { prompt_tokens: 1000, completion_tokens: 100, total_tokens: 1100 } });
    response.end("data: [DONE]\n\n");
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`,
    script: (...more) => void answers.push(...more),
    stop: () => server.close().closeAllConnections(),
  };
}
