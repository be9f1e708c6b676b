// An error that nothing catches ends Pi, and so does `process.exit`. Pier reports either and goes on. So that the rest of
// such a scenario is still compared, Pi runs it again, made to survive them.

import type { Recording, Scenario } from "./cell/protocol.ts";

export const UNCAUGHT = "Uncaught: ";
export const EXITED = "The extension called process.exit";

const PRELOAD = `delete process.env.NODE_OPTIONS;
const { exit } = process;
process.exit = (code) => {
  const error = new Error(${JSON.stringify(EXITED)} + "(" + (code ?? "") + ")");
  if (error.stack.split("\\n")[2].includes("/opt/extensions/")) throw error;
  exit(code);
};
process.on("uncaughtException", (error) => console.error(${JSON.stringify(UNCAUGHT)} + (error?.message ?? error)));`;

/** Whether Pi's process ended by itself in mid-session. */
export function hasDied({ launches }: Recording): boolean {
  const has = (stderr: string, event: string) => stderr.includes(`{"type":"${event}`);
  return launches.some(
    ({ status, stderr }) =>
      typeof status === "number" &&
      (/^Node\.js v/m.test(stderr) || has(stderr, "session_start")) &&
      !has(stderr, 'session_shutdown","reason":"quit'),
  );
}

export function surviving(scenario: Scenario): Scenario {
  const NODE_OPTIONS = `--import=data:text/javascript,${encodeURIComponent(PRELOAD)}`;
  return { ...scenario, env: { ...scenario.env, NODE_OPTIONS } };
}
