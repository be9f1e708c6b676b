// Git's smart HTTP, served by `git http-backend` behind the same tokens as the API.

import { spawn } from "node:child_process";
import { basename } from "node:path";
import { buffer } from "node:stream/consumers";
import { type Incoming, type Matched, Refusal, type Reply } from "../stand-in/server.ts";
import { env, followBranches, root } from "./git.ts";
import { findRepository, found, type Repository } from "./state.ts";
import { authenticate, authorise, secretIn, tokens } from "./tokens.ts";

export function matchGit(incoming: Incoming): Matched | undefined {
  const { url, headers, body } = incoming;
  const [, name, rest] = /^\/([^/]+\/[^/]+)\.git(\/info\/refs|\/git-(?:upload|receive)-pack)$/.exec(url.pathname) ?? [];
  if (!name || !rest) return undefined;
  const isPush = `${rest}${url.search}`.includes("receive-pack");
  const secret = secretIn(headers.authorization);
  const run = async () => {
    try {
      const repo = found(findRepository(name));
      authorise(authenticate(secret), repo, [isPush ? "contents:write" : "contents:read"]);
      const reply = await backend(repo, rest, incoming);
      if (isPush) followBranches(repo);
      return reply;
    } catch (error) {
      if (!(error instanceof Refusal) || secret) throw error;
      return { status: 401, headers: { "www-authenticate": 'Basic realm="GitHub"' } };
    }
  };
  // Before a large request, git tries its credentials with an empty one.
  const isPreliminary = rest === "/info/refs" || body.toString("latin1", 0, 5) === "0000";
  const isListing = body.toString("latin1", 0, 32).includes("command=ls-refs");
  const operation = isPreliminary || isListing ? "git/refs" : isPush ? "git/push" : "git/fetch";
  const { permissions, repositories } = tokens.get(secret ?? "") ?? {};
  return { operation, details: { permissions, repositories }, run };
}

async function backend(repo: Repository, rest: string, { method, url, headers, body }: Incoming): Promise<Reply> {
  const request = {
    GIT_PROJECT_ROOT: root,
    GIT_HTTP_EXPORT_ALL: "1",
    GIT_PROTOCOL: `${headers["git-protocol"] ?? ""}`,
    REMOTE_USER: "x-access-token",
    REQUEST_METHOD: method,
    PATH_INFO: `/${basename(repo.gitDir)}${rest}`,
    QUERY_STRING: url.search.slice(1),
    CONTENT_TYPE: headers["content-type"],
    CONTENT_LENGTH: `${body.length}`,
    HTTP_CONTENT_ENCODING: headers["content-encoding"],
  };
  // As on GitHub, any commit can be fetched by its id, and nobody can push to a pull request's ref.
  const settings = ["-c", "uploadpack.allowAnySHA1InWant=true", "-c", "uploadpack.allowFilter=true"];
  const args = [...settings, "-c", "receive.hideRefs=refs/pull", "-c", "receive.autogc=false", "http-backend"];
  const child = spawn("git", args, { env: { ...env, ...request }, stdio: ["pipe", "pipe", "inherit"] });
  child.stdin.on("error", () => {}).end(body);
  const output = await buffer(child.stdout);
  const end = output.indexOf("\r\n\r\n");
  const lines = output.toString("latin1", 0, end).split("\r\n");
  const { Status = "200", ...fields } = Object.fromEntries(lines.map((line) => line.split(": ")));
  return { status: Number.parseInt(Status, 10), headers: fields, body: output.subarray(end + 4) };
}
