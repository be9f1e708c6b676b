import { check, isRecord } from "./check.ts";
import type { PierError } from "./errors.ts";
import type { ChangedFile } from "./files.ts";
import type { FinishReason } from "./types.ts";

/** None is awaited, and what one throws is discarded. Handing in the structured output is no tool call. */
export interface AgentEvents {
  onText?(delta: string): unknown;
  onReasoning?(delta: string): unknown;
  onToolCall?(call: { id: string; name: string; input: unknown }): unknown;
  /** `output` is the value of one of your tools, and otherwise the text that the model reads. */
  onToolResult?(result: { id: string; name: string; output: unknown; isError: boolean }): unknown;
  onFileChange?(file: ChangedFile): unknown;
  onRepair?(repair: { attempt: number; reason: string }): unknown;
  /** A request failed and will be sent again. The text that it had streamed is void. */
  onRetry?(retry: { attempt: number; delayMs: number; reason: string }): unknown;
  /** The model has had its turn: once for the prompt, and once for each repair. */
  onFinish?(finish: { sessionId: string; finishReason: FinishReason }): unknown;
  /** A run that had started has failed. */
  onError?(error: PierError): unknown;
  /** A failure that does not stop the run, such as a handler that threw. Without this, it is a process warning. */
  onWarning?(warning: { source: string; message: string }): unknown;
}

type Payload<Name extends keyof AgentEvents> = Parameters<NonNullable<AgentEvents[Name]>>[0];

/** @internal */
export function checkEvents(events: AgentEvents | undefined): void {
  check(events === undefined || isRecord(events), "events must be an object of callbacks");
}

/** @internal */
export class Audience {
  readonly #listeners: AgentEvents[];

  constructor(listeners: (AgentEvents | undefined)[]) {
    this.#listeners = listeners.filter((events) => events !== undefined);
  }

  hears(name: keyof AgentEvents): boolean {
    return this.#listeners.some((events) => events[name]);
  }

  tell<Name extends keyof AgentEvents>(name: Name, payload: Payload<Name>): void {
    const call = async (events: AgentEvents) => events[name]?.(payload as never);
    for (const events of this.#listeners) if (events[name]) call(events).catch(() => {});
  }
}
