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

/** A named thread stays open, and any other lasts for one run. A failed run ends the process. */
export function serve(open: () => Promise<Thread>): void {
  const named = new Map<string, Thread>();
  const server = createServer({ keepAliveTimeout: 0 }, async (request, response) => {
    const { prompt, thread: name } = (await json(request)) as { prompt: string; thread: string | null };
    const thread = (name && named.get(name)) || (await open());
    if (name) named.set(name, thread);
    const text = await thread.run(prompt);
    if (!name) thread.close?.();
    response.end(JSON.stringify({ text }));
  });
  server.listen({ host: "127.0.0.1", port: 0, backlog: 1024 }, () => {
    console.log(`Listening on http://127.0.0.1:${(server.address() as AddressInfo).port}`);
  });
}
