// What the stand-ins for hosted services share: a loopback server with a request log, faults, and controls for tests.
// Its first line of output describes it. Each later line is a violation. It exits when its input ends.

import { writeSync } from "node:fs";
import { createServer, type IncomingHttpHeaders, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { buffer } from "node:stream/consumers";

// biome-ignore lint/suspicious/noExplicitAny: requests are checked against a schema, and controls come from tests
export type Json = any;
export type Controls = Record<string, (args: Json) => unknown>;

export interface Incoming {
  method: string;
  url: URL;
  headers: IncomingHttpHeaders;
  body: Buffer;
}

export interface Reply {
  status: number;
  headers?: Record<string, string>;
  json?: unknown;
  body?: Buffer | string;
}

export interface Matched {
  /** The name by which faults and the log know it. */
  operation: string;
  /** More for its entry in the log. */
  details?: object;
  /** Has the request's effect. It may throw a `Refusal`. */
  run(): Reply | Promise<Reply>;
}

export interface Service {
  match(incoming: Incoming): Matched;
  controls: Controls;
  failure(status: number): Reply;
  rateLimited(): Reply;
  /** Called once, before the first request. */
  describe(url: string): object;
}

export class Refusal extends Error {
  reply: Reply;

  constructor(reply: Reply) {
    super(JSON.stringify(reply));
    this.reply = reply;
  }
}

interface Fault {
  operation: string;
  when: "before" | "after";
  times: number;
  skip: number;
  status?: number;
  rateLimit?: boolean;
  drop?: boolean;
  hold?: boolean;
}

const log: { operation: string; method: string; path: string; query: object; status: number | null }[] = [];
const faults: Fault[] = [];
const held: { operation: string; resume(dropped: boolean): void }[] = [];

/** Fails the test that started this process. */
export function violation(text: string): void {
  writeSync(1, `${text.replaceAll("\n", " ")}\n`);
}

const commonControls: Controls = {
  requests: ({ operation }) => log.filter((entry) => !operation || entry.operation === operation),
  fault: (fault) => void faults.push({ when: "before", times: 1, skip: 0, ...fault }),
  held: () => held.map(({ operation }) => operation),
  release({ drop }) {
    for (const { resume } of held.splice(0)) resume(drop === true);
  },
};

export function serve(service: Service): void {
  const controls = { ...commonControls, ...service.controls };
  const server = createServer({ keepAliveTimeout: 0, requestTimeout: 0 }, async (request, response) => {
    const body = await buffer(request).catch(() => undefined);
    if (!body) return;
    const url = new URL(request.url ?? "/", `http://${request.headers.host}`);
    const incoming = { method: request.method ?? "GET", url, headers: request.headers, body };
    const [, name] = /^\/_control\/(\w+)$/.exec(url.pathname) ?? [];
    try {
      write(response, name ? await control(controls, name, body) : await answer(service, incoming));
    } catch (error) {
      violation(`${incoming.method} ${url.pathname} broke the stand-in: ${(error as Error).stack}`);
      write(response, service.failure(500));
    }
  });
  server.listen(0, "127.0.0.1", () => {
    const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
    writeSync(1, `${JSON.stringify({ url, ...service.describe(url) })}\n`);
  });
  process.stdin.on("end", () => process.exit()).resume();
}

async function control(controls: Controls, name: string, body: Buffer): Promise<Reply> {
  try {
    const run = controls[name];
    if (!run) throw new Error("there is no such control");
    return { status: 200, json: (await run(JSON.parse(body.toString()))) ?? null };
  } catch (error) {
    return { status: 400, json: `${name}: ${(error as Error).stack}` };
  }
}

async function answer(service: Service, incoming: Incoming): Promise<Reply | "dropped"> {
  const { operation, details, run } = service.match(incoming);
  const { method, url } = incoming;
  const query = Object.fromEntries(url.searchParams);
  const entry: (typeof log)[number] = { operation, method, path: url.pathname, query, status: null, ...details };
  log.push(entry);

  const fault = faults.find((it) => it.operation === operation && it.times > 0 && it.skip-- <= 0);
  if (fault) fault.times--;
  const strike = async (when: Fault["when"]) => (fault?.when === when ? suffer(service, fault) : undefined);
  let reply = await strike("before");
  if (!reply) {
    const ordinary = await refusalsAsReplies(run);
    reply = (await strike("after")) ?? ordinary;
  }
  entry.status = reply === "dropped" ? 0 : reply.status;
  return reply;
}

async function refusalsAsReplies(run: Matched["run"]): Promise<Reply> {
  try {
    return await run();
  } catch (error) {
    if (error instanceof Refusal) return error.reply;
    throw error;
  }
}

/** Gives nothing if the request is to go on. */
async function suffer(service: Service, fault: Fault): Promise<Reply | "dropped" | undefined> {
  if (fault.status) return service.failure(fault.status);
  if (fault.rateLimit) return service.rateLimited();
  const isDropped = fault.drop || (await new Promise((resume) => held.push({ operation: fault.operation, resume })));
  return isDropped ? "dropped" : undefined;
}

function write(response: ServerResponse, reply: Reply | "dropped"): void {
  if (reply === "dropped") {
    response.destroy();
  } else if (reply.json === undefined) {
    response.writeHead(reply.status, reply.headers).end(reply.body);
  } else {
    const headers = { "content-type": "application/json; charset=utf-8", ...reply.headers };
    response.writeHead(reply.status, headers).end(JSON.stringify(reply.json));
  }
}
