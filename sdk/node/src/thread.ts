import { check, isRecord, isText } from "./check.ts";

export interface ThreadMessage {
  role: "user" | "agent";
  content: string;
  /** The structured output, if the run had a schema. */
  data?: unknown;
  /** In ISO 8601. */
  createdAt: string;
}

export interface ThreadState {
  version: 1;
  id: string;
  messages: ThreadMessage[];
  /** The whole history, tool calls included. Without one of Pier's, the model is given `messages` as text. */
  continuation?: { engine: string; [field: string]: unknown };
}

/** A conversation. Only a run that succeeds adds to it, and storing it is up to you. */
export interface Thread {
  readonly id: string;
  readonly messages: readonly ThreadMessage[];
  /** A thread with the same id and history, which goes its own way from here. */
  clone(): Thread;
  toJSON(): ThreadState;
}

/** An empty thread. Its id is a new UUID by default. */
export function createThread({ id = crypto.randomUUID() }: { id?: string } = {}): Thread {
  return threadFromJSON({ version: 1, id, messages: [] });
}

/** Restores what `toJSON` gave, here or in runcell. */
export function threadFromJSON(state: ThreadState): Thread {
  check(isRecord(state) && state.version === 1, "a thread's state must be an object whose version is 1");
  const { id, messages, continuation } = state;
  const isMessage = (message: ThreadMessage) =>
    ["user", "agent"].includes(message?.role) && typeof message.content === "string";
  check(isText(id), "a thread's id must be a string that is not blank");
  check(
    Array.isArray(messages) && messages.every(isMessage),
    "a thread's messages must each have a role and a content",
  );
  check(
    continuation?.engine !== "pier" || Array.isArray(continuation.entries),
    "a thread's continuation has no entries",
  );
  return new Conversation({ version: 1, id, messages, ...(continuation && { continuation }) });
}

/** @internal */
export class Conversation implements Thread {
  readonly #state: ThreadState;
  #isBusy = false;

  constructor(state: ThreadState) {
    this.#state = copy(state);
  }

  get id(): string {
    return this.#state.id;
  }

  get messages(): readonly ThreadMessage[] {
    return this.#state.messages;
  }

  clone(): Thread {
    return new Conversation(this.#state);
  }

  toJSON(): ThreadState {
    return copy(this.#state);
  }

  /** What a run of `prompt` starts from. The thread is the run's until `end`. */
  begin(prompt: string): { prompt: string; entries: unknown } {
    check(!this.#isBusy, `the thread ${this.id} has a run under way: await that, or use thread.clone()`);
    this.#isBusy = true;
    const { messages, continuation } = this.#state;
    if (continuation?.engine === "pier") return { prompt, entries: continuation.entries };
    const quote = ({ role, content, data }: ThreadMessage) =>
      `<${role}>\n${[content, JSON.stringify(data)].filter(Boolean).join("\n")}\n</${role}>\n`;
    const earlier = messages.length > 0 ? `The conversation so far:\n${messages.map(quote).join("")}\n` : "";
    return { prompt: earlier + prompt, entries: [] };
  }

  extend(messages: ThreadMessage[], entries: unknown): void {
    this.#state.messages = [...this.#state.messages, ...messages.map(copy)];
    this.#state.continuation = { engine: "pier", entries };
  }

  end(): void {
    this.#isBusy = false;
  }
}

/** A validator's output may be anything, and a thread must stay JSON. */
function copy<T>(value: T): T {
  return JSON.parse(JSON.stringify(value, (_, part) => (typeof part === "bigint" ? String(part) : part)));
}
