// One scripted model and one home folder for each test file.

import { once } from "node:events";
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer, type IncomingHttpHeaders } from "node:http";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { text } from "node:stream/consumers";
import { after } from "node:test";
import { setTimeout } from "node:timers/promises";
import { type Reply, wireAt } from "../../../conformance/src/cell/wires.ts";

export interface Request {
  headers: IncomingHttpHeaders;
  body: string;
  prompts: string[];
  /** The tool results since the last prompt. */
  results: string[];
  tools: { name: string; parameters: { properties?: object } }[];
}

/** A number is an HTTP status, and `HANG` is no answer at all. */
type Answer = Reply | number | typeof HANG;
type Content = string | { text?: string }[];

export const HANG = Symbol("hang");
export const model = "test/scripted";
export const requests: Request[] = [];
export const home = mkdtempSync(join(tmpdir(), "pier-test-"));
let respond: (request: Request) => Answer = () => 400;
let lastCall = 0;

export function script(...answers: Answer[]): void {
  answerWith(() => answers.shift() ?? 400);
}

export function answerWith(answer: typeof respond): void {
  respond = answer;
  requests.length = 0;
}

export function call(name: string, input: Record<string, unknown> = {}): Reply {
  return { id: `call_${++lastCall}`, name, arguments: input as never };
}

export const lastResults = (): string[] => requests.at(-1)?.results ?? [];

export function write(path: string, content: string): string {
  mkdirSync(dirname(join(home, path)), { recursive: true });
  writeFileSync(join(home, path), content);
  return join(home, path);
}

export async function until(condition: () => unknown): Promise<void> {
  for (const end = Date.now() + 60_000; !condition(); await setTimeout(10)) {
    if (Date.now() > end) throw new Error(`It never happened: ${condition}`);
  }
}

/** Those that have not exited. */
export function childrenOf(parent: number | undefined): number[] {
  const pids = readdirSync("/proc").map(Number).filter(Boolean);
  return pids.filter((pid) => statusOf(pid).includes(`\nPPid:\t${parent}\n`) && isRunning(pid));
}

export const isRunning = (pid: number): boolean => /^State:\t[^Z]/m.test(statusOf(pid));

function statusOf(pid: number): string {
  try {
    return readFileSync(`/proc/${pid}/status`, "utf8");
  } catch {
    return "";
  }
}

function read(headers: IncomingHttpHeaders, body: string): Request {
  const { messages, tools = [] } = JSON.parse(body) as {
    messages: { role: string; content: Content }[];
    tools?: { function: never }[];
  };
  const plain = (content: Content) =>
    typeof content === "string" ? content : content.map(({ text }) => text).join("");
  const texts = (role: string, from = 0) =>
    messages
      .slice(from)
      .filter((message) => message.role === role)
      .map(({ content }) => plain(content));
  const results = texts(
    "tool",
    messages.findLastIndex(({ role }) => role === "user"),
  );
  return { headers, body, prompts: texts("user"), results, tools: tools.map((tool) => tool.function ?? tool) };
}

const server = createServer(async (incoming, response) => {
  const request = read(incoming.headers, await text(incoming));
  requests.push(request);
  const answer = respond(request);
  if (typeof answer === "number") response.writeHead(answer).end('{"error":{"message":"Scripted failure"}}');
  else if (answer !== HANG)
    response.writeHead(200, { "content-type": "text/event-stream" }).end(wireAt(incoming.url ?? "")?.(answer));
});
await once(server.listen(0, "127.0.0.1"), "listening");
export const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;

const models = [
  { id: "scripted", input: ["text", "image"], cost: { input: 3, output: 15, cacheRead: 0, cacheWrite: 0 } },
];
write(
  ".pi/agent/models.json",
  JSON.stringify({ providers: { test: { api: "openai-completions", baseUrl: `${url}/v1`, models } } }),
);
/** With the user's own settings, which npm needs. */
export const userEnv = { ...process.env };
for (const name of Object.keys(process.env))
  if (!["PATH", "PIER_BIN", "NODE_TEST_CONTEXT"].includes(name)) delete process.env[name];
Object.assign(process.env, { HOME: home, TMPDIR: home });

after(() => {
  server.close().closeAllConnections();
  rmSync(home, { recursive: true, force: true });
});
