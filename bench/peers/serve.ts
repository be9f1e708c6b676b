// As much of `pier serve` as the benchmarks use, so that one driver measures Pier and its peers.

import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";

export interface Thread {
  /** Runs the prompt, and gives the answer's text. */
  run(prompt: string): Promise<string | undefined>;
  close?(): void;
}

export const PROVIDER = process.env.PI_PROVIDER ?? "";
export const MODEL = process.env.PI_MODEL ?? "";

/** With `--import`, this file has run before the peer's first import. */
const began = performance.now();

/**
 * A named thread stays open, and any other lasts for one run. A failed run ends the process.
 * With `ONLY_PROMPT` there is no server: it prints that prompt's answer, and when it came.
 */
export async function serve(open: (isNamed: boolean) => Promise<Thread>): Promise<void> {
  if (process.env.ONLY_PROMPT) {
    const text = await (await open(false)).run(process.env.ONLY_PROMPT);
    console.log(JSON.stringify({ text, ms: performance.now() - began }));
    process.exit();
  }
  const named = new Map<string, Thread>();
  const server = createServer({ keepAliveTimeout: 0 }, async (request, response) => {
    const { prompt, thread: name } = (await json(request)) as { prompt: string; thread: string | null };
    const thread = (name && named.get(name)) || (await open(Boolean(name)));
    if (name) named.set(name, thread);
    const text = await thread.run(prompt);
    if (!name) thread.close?.();
    response.end(JSON.stringify({ text }));
  });
  server.listen({ host: "127.0.0.1", port: 0, backlog: 1024 }, () => {
    console.log(`Listening on http://127.0.0.1:${(server.address() as AddressInfo).port}`);
  });
}
