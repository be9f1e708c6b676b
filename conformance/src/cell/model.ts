// The scripted model. It records every request, and serves a page at any other address for tools that fetch one.

import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { setTimeout } from "node:timers/promises";
import { type Call, type JsonObject, MODEL_URL, type Scenario, WORK_PROMPT } from "./protocol.ts";
import { type Reply, wireAt } from "./wires.ts";

const ANSWER = "Done. Shall I go on?";
const PAGE = `<!doctype html><title>Sample</title><article><h1>Sample</h1><p>${"A sample sentence. ".repeat(40)}</p></article>`;
/** An extension may follow every answer with a new prompt. */
const MOST_REQUESTS = 120;
/** Headers that say which client library made the request. */
const CLIENT_HEADER = /^(accept|connection$|content-length$|host$|sec-fetch-|user-agent$|x-stainless-)/;

export function startModel(scenario?: Scenario) {
  const requests: JsonObject[] = [];
  const runaway = new AbortController();
  const answers = [...(scenario?.answers ?? [])];
  const calls: Call[] = [...(scenario?.calls ?? [])];

  function reply(body: string): Reply {
    const call = body.includes(scenario?.cue ?? WORK_PROMPT) && body.includes('"tools":[{') ? calls.shift() : undefined;
    return call ? { id: `call_${calls.length}`, ...call } : (answers.shift() ?? ANSWER);
  }

  const server = createServer(async (request, response) => {
    const { method, url = "" } = request;
    const body = await text(request);
    const headers = Object.fromEntries(Object.entries(request.headers).filter(([name]) => !CLIENT_HEADER.test(name)));
    const wire = method === "POST" && wireAt(url);
    requests.push({ url, headers, ...(wire ? JSON.parse(body) : { method, body }) });
    if (!wire) return response.writeHead(200, { "content-type": "text/html" }).end(PAGE);
    if (requests.length > MOST_REQUESTS) return runaway.abort();
    const isOwn = scenario?.launches.flat().some((prompt) => body.includes(JSON.stringify(prompt)));
    const pauseMs = (isOwn && scenario?.ownPauseMs) || scenario?.pauseMs;
    if (pauseMs) await setTimeout(pauseMs);
    return response.writeHead(200, { "content-type": "text/event-stream" }).end(wire(reply(body)));
  });
  const { hostname, port } = new URL(MODEL_URL);
  return { server: server.listen(Number(port), hostname), requests, runaway: runaway.signal };
}
