// Pier and CodeGraph, each as a user runs it, behind the official MCP client.

import { execFileSync } from "node:child_process";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import type { Definition } from "./definitions.ts";

export const PACKAGES = join(import.meta.dirname, "../peers/codegraph/node_modules");
// The platform's own launcher, since the npm shim would add a second Node's start to its time.
const CODEGRAPH = join(PACKAGES, `@colbymchenry/codegraph-${process.platform}-${process.arch}/bin/codegraph`);

export interface Place {
  file: string;
  line: number;
}

export interface Session {
  /** The text of a result. Throws if the tool fails. */
  call(tool: string, input: Record<string, unknown>): Promise<string>;
  /** The first result of a search. */
  first(query: string): Promise<Place | undefined>;
  /** The query that tells a definition from its namesakes, in this tool's own syntax. */
  qualify(definition: Definition): string;
  close(): Promise<void>;
}

async function connect(command: string, args: string[], cwd: string, env: Record<string, string>) {
  const client = new Client({ name: "pier-bench", version: "1" });
  await client.connect(new StdioClientTransport({ command, args, cwd, env, stderr: "ignore" }));
  const call: Session["call"] = async (name, input) => {
    const result = await client.callTool({ name, arguments: input }, undefined, { timeout: 600_000 });
    const text = (result.content as { text: string }[]).map((part) => part.text).join("");
    if (result.isError) throw new Error(`${name} ${JSON.stringify(input)}: ${text}`);
    return text;
  };
  return { call, close: () => client.close() };
}

/** Starts Pier and waits for its first answer. Unless `warm`, it has no index yet. */
export async function pier(root: string, home: string, warm = false): Promise<Session & { ms: number }> {
  if (!warm) rmSync(join(home, ".cache"), { recursive: true, force: true });
  const binary = process.env.PIER_BIN;
  if (!binary) throw new Error("PIER_BIN must name the pier binary");
  const began = performance.now();
  const session = await connect(binary, ["code-truth", "--repo", `code=${root}`], root, { HOME: home });
  const call: Session["call"] = (tool, input) => session.call(tool, { target: "code", ...input });
  const first = async (query: string) => JSON.parse(await call("search_code", { query })).result[0];
  if (!(await first("Effect"))) throw new Error("Pier's index is empty");
  return { ...session, call, first, qualify: (it) => `${it.container}.${it.name}`, ms: performance.now() - began };
}

const quiet = (home: string) => ({
  HOME: home,
  PATH: process.env.PATH ?? "",
  DO_NOT_TRACK: "1",
  CODEGRAPH_TELEMETRY: "0",
  CODEGRAPH_NO_UPDATE_CHECK: "1",
  CODEGRAPH_NO_DAEMON: "1",
  CODEGRAPH_NO_WATCH: "1",
  CODEGRAPH_MCP_TOOLS: "search",
});

/** The milliseconds that CodeGraph takes to index `root` from nothing. */
export function indexWithCodegraph(root: string, home: string): number {
  rmSync(join(root, ".codegraph"), { recursive: true, force: true });
  const began = performance.now();
  execFileSync(CODEGRAPH, ["init"], { cwd: root, env: quiet(home), stdio: ["ignore", "ignore", "inherit"] });
  return performance.now() - began;
}

export async function codegraph(root: string, home: string): Promise<Session> {
  const session = await connect(CODEGRAPH, ["serve", "--mcp", "--path", root], root, quiet(home));
  const first = async (query: string) => {
    const text = await session.call("codegraph_search", { query });
    const [, file, line] = /^(\S+\.ts):(\d+)$/m.exec(text) ?? [];
    if (!file && !text.includes("No results found")) throw new Error(`CodeGraph's answer has no place: ${text}`);
    return file ? { file, line: Number(line) } : undefined;
  };
  return { ...session, first, qualify: (it) => `${it.name} path:${it.file}` };
}
