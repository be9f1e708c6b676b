// The REST API: finds a request's route, checks it against the schema and its token, and pages the reply.

import { type Incoming, type Json, type Matched, type Reply, violation } from "../stand-in/server.ts";
import { completeReply, type Operation, operations, problems } from "./schema.ts";
import { errorReply, findRepository, found, type Repository, refuse } from "./state.ts";
import { authenticate, authenticateApp, authorise, secretIn, type Token, tokens } from "./tokens.ts";

export interface Call {
  /** Only for paths under `/repos`. */
  repo: Repository;
  token?: Token;
  params: Json;
  query: Json;
  body: Json;
}

export interface Route {
  /** `app`, `installation`, `user`, `nothing`, or a repository's permissions such as `issues:write`, joined by `|`. */
  needs: string;
  /** The field that holds a page's items, where the reply is not itself the list. */
  listed?: string;
  /** Gives the fields that matter, or the whole of a list. The schema supplies the rest. */
  run(call: Call): Json;
}

/** By operation id. */
export type Routes = Record<string, Route>;

/** Enterprise Server's prefix, and one that stands for api.github.com. */
export const API_PREFIX = /^\/api(\/v3)?(?=\/)/;

export function restApi(routes: Routes): (incoming: Incoming) => Matched {
  const served = operations(Object.keys(routes));
  return (incoming) => {
    const { method, url, headers } = incoming;
    const path = url.pathname.replace(API_PREFIX, "");
    const operation = served.find((it) => it.method === method && it.pattern.test(path));
    const route = operation && routes[operation.id];
    if (!route) return unserved(incoming);

    const groups = Object.entries(operation.pattern.exec(path)?.groups ?? {});
    const params = Object.fromEntries(groups.map(([name, text]) => [name, decodeURIComponent(text)]));
    const query = Object.fromEntries(url.searchParams);
    const body = incoming.body.length > 0 ? JSON.parse(incoming.body.toString()) : undefined;
    const wrong = [...headerProblems(incoming), ...problems(operation, params, query, body)];
    for (const problem of wrong) violation(`${operation.id}: ${problem}`);

    const secret = secretIn(headers.authorization);
    const { permissions, repositories } = tokens.get(secret ?? "") ?? {};
    const run = () => {
      if (wrong.length > 0) refuse(422, "Invalid request.", wrong);
      const result = route.run({ ...admit(route, secret, params), params, query, body });
      return reply(operation, route, url, result);
    };
    return { operation: operation.id, details: { body, permissions, repositories }, run };
  };
}

export function unserved({ method, url }: Incoming): Matched {
  violation(`the stand-in does not serve ${method} ${url.pathname}`);
  return { operation: "unknown", run: () => errorReply(404, "Not Found") };
}

function headerProblems({ url, headers, body }: Incoming): string[] {
  const versions = url.pathname.startsWith("/api/v3/") ? ["2022-11-28"] : ["2022-11-28", "2026-03-10"];
  const rules = {
    "User-Agent is missing": headers["user-agent"],
    "Accept is not GitHub's JSON": headers.accept === "application/vnd.github+json",
    "X-GitHub-Api-Version is not supported": versions.includes(`${headers["x-github-api-version"]}`),
    "Content-Type is not JSON": body.length === 0 || headers["content-type"] === "application/json",
  };
  return Object.entries(rules).flatMap(([problem, holds]) => (holds ? [] : [problem]));
}

function admit({ needs }: Route, secret: string | undefined, params: Json): Pick<Call, "repo" | "token"> {
  if (needs === "app") authenticateApp(secret);
  const token = needs === "app" ? undefined : authenticate(secret);
  if (needs === "user" || needs === "installation") {
    if (!token) refuse(401, "Requires authentication");
    if ((needs === "user") !== Boolean(token.user)) refuse(403, "Resource not accessible by integration");
  }
  const repo = params.repo && found(findRepository(`${params.owner}/${params.repo}`));
  if (repo) authorise(token, repo, needs.split("|"));
  return { repo, token };
}

function reply(operation: Operation, { listed }: Route, url: URL, result: Json): Reply {
  const status = Number(Object.keys(operation.spec.responses)[0]);
  if (status === 302) return { status, headers: { location: result } };
  if (status === 204) return { status };
  if (!Array.isArray(result)) return { status, json: completeReply(operation, status, result) };

  const size = Math.min(Number(url.searchParams.get("per_page") ?? 30), 100);
  const [page, last] = [Number(url.searchParams.get("page") ?? 1), Math.ceil(result.length / size)];
  const link = (relation: string, number: number) => {
    const target = new URL(url);
    target.searchParams.set("page", `${number}`);
    return `<${target}>; rel="${relation}"`;
  };
  const links = [page > 1 && link("prev", page - 1), page < last && `${link("next", page + 1)}, ${link("last", last)}`];
  const items = result.slice((page - 1) * size, page * size);
  const json = completeReply(operation, status, listed ? { total_count: result.length, [listed]: items } : items);
  return { status, json, headers: last > 1 ? { link: links.filter(Boolean).join(", ") } : {} };
}
