// A scripted model for Codex, on as much of the Responses protocol as that reads. The Rust tests have a strict one.

import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";

/** A shell command for Codex to run, or the JSON that ends its turn. */
type Step = string | object;

export async function startCoder(): Promise<{ url: string; script(...steps: Step[]): void; stop(): void }> {
  const steps: Step[] = [];
  let requests = 0;
  const server = createServer(async (request, response) => {
    await json(request);
    const [step, id] = [steps.shift(), String(++requests)];
    // Once the script has ended, Codex waits.
    if (step === undefined) return;
    const item =
      typeof step === "string"
        ? { type: "function_call", call_id: id, name: "exec_command", arguments: JSON.stringify({ cmd: step }) }
        : { type: "message", role: "assistant", content: [{ type: "output_text", text: JSON.stringify(step) }] };
    const usage = { input_tokens: 1000, output_tokens: 100, total_tokens: 1100 };
    const events = [
      { type: "response.created", response: { id } },
      { type: "response.output_item.done", item },
      { type: "response.completed", response: { id, usage } },
    ];
    response.writeHead(200, { "content-type": "text/event-stream" });
    response.end(events.map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`).join(""));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`,
    script: (...more) => void steps.push(...more),
    stop: () => server.close().closeAllConnections(),
  };
}
