// Following a run's events. `EventSource` cannot send a token, so the stream is read with `fetch`.

import { useQueryClient } from "@tanstack/react-query";
import { EventSourceParserStream } from "eventsource-parser/stream";
import { useEffect, useState } from "react";
import { ApiError, api, bodyOf, type Schemas } from "./client";
import type { Entry, Question } from "./entries";

const RECONNECT_MS = 1000;

export interface LiveRun {
  entries: Entry[];
  /** Of the reply that is arriving, as is `thinking`. */
  text: string;
  thinking: string;
  /** What each call under way has put out, by its id. */
  output: Record<string, string>;
  notices: string[];
  questions: Question[];
  ended?: Schemas["Run"];
  /** Why the stream is broken just now. */
  error?: Error;
}

export const NOTHING_YET: LiveRun = { entries: [], text: "", thinking: "", output: {}, notices: [], questions: [] };

function apply(live: LiveRun, event: Schemas["RunEvent"]): LiveRun {
  switch (event.type) {
    case "text":
    case "thinking":
      return { ...live, [event.type]: live[event.type] + event.delta };
    case "entry":
      return { ...live, entries: [...live.entries, event.entry as Entry], text: "", thinking: "" };
    case "tool":
      return { ...live, output: { ...live.output, [event.id]: event.output } };
    case "notice":
      return { ...live, notices: [...live.notices, event.text] };
    case "questions":
      return { ...live, questions: event.questions as Question[] };
    case "end":
      return { ...live, text: "", thinking: "", questions: [], ended: event };
    default:
      return live;
  }
}

/** Resumes after a broken connection, and returns once the run has ended or is refused. */
async function follow(id: string, signal: AbortSignal, update: (change: (live: LiveRun) => LiveRun) => void) {
  let bookmark: string | undefined;
  while (!signal.aborted) {
    try {
      const params = { path: { id }, header: { "Last-Event-ID": bookmark } };
      const body = await bodyOf(api.GET("/api/v1/runs/{id}/events", { params, signal, parseAs: "stream" }));
      update((live) => ({ ...live, error: undefined }));
      const events = body?.pipeThrough(new TextDecoderStream()).pipeThrough(new EventSourceParserStream()).getReader();
      for (let next = await events?.read(); next?.value; next = await events?.read()) {
        const event: Schemas["RunEvent"] = JSON.parse(next.value.data);
        bookmark = next.value.id;
        update((live) => apply(live, event));
        if (event.type === "end") return;
      }
    } catch (cause) {
      if (signal.aborted) return;
      const isRefusal = cause instanceof ApiError && cause.status >= 400 && cause.status < 500;
      update((live) => ({ ...live, error: isRefusal ? cause : new Error("The connection broke. Trying again…") }));
      if (isRefusal) return;
    }
    await new Promise((resume) => setTimeout(resume, RECONNECT_MS));
  }
}

/** The run from its beginning. When it ends, all else that is on screen is read again. */
export function useLiveRun(id: string): LiveRun {
  const [live, setLive] = useState(NOTHING_YET);
  const client = useQueryClient();
  useEffect(() => {
    const leaving = new AbortController();
    setLive(NOTHING_YET);
    follow(id, leaving.signal, setLive).then(() => (leaving.signal.aborted ? undefined : client.invalidateQueries()));
    return () => leaving.abort();
  }, [id, client]);
  return live;
}
