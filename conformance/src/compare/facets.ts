// Sorts a recording into the things that are compared.

import { type Json, type JsonObject, type Launch, type Recording, SPY_MARK } from "../cell/protocol.ts";
import { UNCAUGHT } from "../survival.ts";
import { isObject } from "./json.ts";

export function facetsOf(recording: Recording) {
  const { files, git } = recording;
  const launches = recording.launches.map(withoutLateCrash);
  const messagesOf = (request: JsonObject, fromSystem: boolean) =>
    [request.messages ?? []].flat().filter((message) => isSystem(message) === fromSystem);
  // Conversations that go on side by side, as a subagent's does, reach the model in any order.
  const conversations = Map.groupBy(recording.requests, (request) => JSON.stringify(messagesOf(request, false)[0]));
  const requests = [...conversations.values()].flat();
  const events = spied(recording, "events");
  const isChunk = (event: Json) => isObject(event) && event.type === "provider_stream_event";
  return {
    prompt: requests.map((request) => request.system ?? messagesOf(request, true)),
    tools: requests.map(({ tools }) => tools ?? []),
    messages: requests.map((request) => messagesOf(request, false)),
    request: requests.map(({ system: _system, tools: _tools, messages: _messages, ...options }) => options),
    events: withLastProgress(events.filter((event) => !isChunk(event))),
    // Pi reads on while hooks run, so these have no fixed place among the other events.
    chunks: events.filter(isChunk).length,
    stream: withLastProgress(linesOf(launches, "stdout").map(parsed).map(withoutPartialReply).map(withoutSessionId)),
    ui: spied(recording, "ui"),
    errors: linesOf(launches, "stderr").filter((line) => !line.startsWith(SPY_MARK) && !/^\s+at /.test(line)),
    status: launches.map(({ status }) => status),
    state: spied(recording, "state"),
    files: Object.fromEntries(Object.entries(files).map(([name, content]) => [name, content && records(content)])),
    git,
  } satisfies JsonObject;
}

export function spied(recording: Recording, channel: string): Json[] {
  const start = `${SPY_MARK}{"channel":"${channel}"`;
  const lines = linesOf(recording.launches, "stderr").filter((line) => line.startsWith(start));
  return lines.map((line) => (parsed(line.slice(SPY_MARK.length)) as JsonObject).value ?? line);
}

/** How many calls to `ctx.ui` came before the first reply had ended. */
export function uiCallsBeforeReply({ launches }: Recording): number {
  const [before = ""] = (launches[0]?.stderr ?? "").split('{"type":"message_end","message":{"role":"assistant"', 1);
  return before.split(`${SPY_MARK}{"channel":"ui"`).length - 1;
}

function linesOf(launches: Launch[], stream: "stdout" | "stderr"): string[] {
  // An extension may have left a line unfinished, as with a terminal's escape sequence.
  const lines = launches.flatMap((launch) => launch[stream].replaceAll(SPY_MARK, `\n${SPY_MARK}`).split("\n"));
  return lines.filter((line) => line !== "");
}

/** Pi lives on after its session, and dies if an extension then uses its `ctx`. That is one fact, not many lines. */
function withoutLateCrash(launch: Launch): Launch {
  const end = launch.stderr.indexOf("\n", launch.stderr.lastIndexOf(SPY_MARK));
  const [late, stale] = [launch.stderr.slice(end), "This extension ctx is stale"];
  const hasCrashed = new RegExp(`${stale}.*\nNode\\.js v|${UNCAUGHT}${stale}`, "s").test(late);
  return hasCrashed ? { ...launch, status: "crashes late", stderr: launch.stderr.slice(0, end) } : launch;
}

function isSystem(message: Json): boolean {
  return ["system", "developer"].includes(String((message as JsonObject).role));
}

/** Pi prints a reply that is still growing, so its content and usage depend on how much has arrived by then. */
function withoutPartialReply(record: Json): Json {
  if (!isObject(record)) return record;
  if (record.type === "message_update") return { ...record, usage: undefined };
  const isReply = record.type === "message_start" && isObject(record.message) && record.message.role === "assistant";
  return isReply ? { ...record, message: { role: "assistant" } } : record;
}

/** It is random in both hosts: a UUID in Pi, and the thread's name in Pier. */
function withoutSessionId(record: Json): Json {
  return isObject(record) && record.type === "session" ? { ...record, id: typeof record.id } : record;
}

/** Tools report progress by the clock, so only the last of several reports in a row is certain. */
function withLastProgress(events: Json[]): Json[] {
  const isProgress = (event?: Json) => isObject(event) && event.type === "tool_execution_update";
  return events.filter((event, index) => !isProgress(event) || !isProgress(events[index + 1]));
}

/** The values in a file of JSON, so that what is inside them can be normalised. Other text stays as it is. */
function records(text: string): Json {
  const values = text.split(/\n+(?=[{[])/).map(parsed);
  return values.some((value) => typeof value === "string") ? text : values;
}

function parsed(text: string): Json {
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}
