// Starts a stand-in from a test in TypeScript. The Rust tests have a handle of their own.

import { spawn } from "node:child_process";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import type { Json } from "./server.ts";

export interface StandIn {
  url: string;
  call(control: string, args?: object): Promise<Json>;
  /** Throws if a request broke the service's rules. */
  stop(): Promise<void>;
}

/** `name` is the folder beside this one. `About` is what the stand-in says of itself. */
export async function startStandIn<About>(name: string): Promise<StandIn & About> {
  const script = fileURLToPath(new URL(`../${name}/main.ts`, import.meta.url));
  const child = spawn(process.execPath, [script], { stdio: ["pipe", "pipe", "inherit"] });
  const lines = createInterface({ input: child.stdout })[Symbol.asyncIterator]();
  const first = await lines.next();
  if (first.done) throw new Error(`the ${name} stand-in did not start`);
  const about = JSON.parse(first.value);

  const standIn: StandIn = {
    url: about.url,
    async call(control, args = {}) {
      const reply = await fetch(`${about.url}/_control/${control}`, { method: "POST", body: JSON.stringify(args) });
      if (!reply.ok) throw new Error(await reply.text());
      return reply.json();
    },
    async stop() {
      child.stdin.end();
      const violations = [];
      for await (const line of lines) violations.push(line);
      if (violations.length > 0) throw new Error(`the ${name} stand-in saw:\n${violations.join("\n")}`);
    },
  };
  return { ...about, ...standIn };
}
