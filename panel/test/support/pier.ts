// The real binary, serving from a home of its own.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";

const BINARY = process.env.PIER_BIN ?? join(import.meta.dirname, "../../../target/debug/pier");

export interface Pier {
  url: string;
  setupToken: string;
  home: string;
  stop(): Promise<void>;
}

/** `prepare` may put files in the home, and returns further variables. */
export async function startPier(prepare?: (home: string) => Record<string, string>): Promise<Pier> {
  const home = realpathSync(mkdtempSync(join(tmpdir(), "pier-panel-")));
  const env = { PATH: process.env.PATH, HOME: home, PI_DATA_DIR: join(home, "data"), ...prepare?.(home) };
  const child = spawn(BINARY, ["serve", "--listen", "127.0.0.1:0"], { cwd: home, env });
  const exited = once(child, "exit");
  process.once("exit", () => child.kill());
  let log = "";
  child.stderr.on("data", (chunk) => (log += chunk));

  const lines = createInterface(child.stdout)[Symbol.asyncIterator]();
  const lastWord = async (): Promise<string> => {
    const { value } = await lines.next();
    if (!value) throw new Error(`${BINARY} did not start:\n${log}`);
    return value.split(" ").at(-1);
  };
  return {
    url: await lastWord(),
    setupToken: await lastWord(),
    home,
    async stop() {
      child.kill();
      await exited;
      rmSync(home, { recursive: true, force: true });
    },
  };
}
