// The guest's copies of a thread's messages. Each message crosses the pipe once.

import { copy, unchanged } from "./json.ts";

export interface Message {
  role: string;
  content?: unknown;
}

/** A list of messages in terms of an earlier list: new messages, and runs of the earlier ones. */
export type Delta = (Message | Run)[];
type Run = [start: number, count: number];

const ROLES = ["system", "user", "assistant", "toolResult", "custom", "compactionSummary", "branchSummary"];

function apply<T>(earlier: readonly T[], delta: Delta, adopt: (message: Message) => T): T[] {
  return delta.flatMap((piece) => (Array.isArray(piece) ? earlier.slice(piece[0], piece[0] + piece[1]) : adopt(piece)));
}

/** For readers. */
export class History {
  #messages: Message[] = [];

  update(delta: Delta): Message[] {
    this.#messages = apply(this.#messages, delta, (message) => message);
    return this.#messages.slice();
  }
}

interface Slot {
  original: Message;
  /** What hooks get. It is kept for the next request unless they edit it. */
  lent: Message;
}

function lend(original: Message): Slot {
  return { original, lent: copy(original) };
}

/** For hooks, which may edit messages in place. */
export class EditableHistory {
  #slots: Slot[] = [];

  /** Lends the messages to `edit`, and gives its result as a delta, or nothing if it changed nothing. */
  async edit(delta: Delta, edit: (messages: Message[]) => Promise<Message[]>): Promise<Delta | undefined> {
    let slots = apply(this.#slots, delta, lend);
    // A message that is listed twice must not be edited twice.
    if (new Set(slots).size < slots.length) slots = slots.map((slot) => lend(slot.original));
    this.#slots = slots;
    const result = await edit(slots.map((slot) => slot.lent));

    const intact = new Map<Message, number>();
    slots.forEach((slot, index) => {
      if (unchanged(slot.original, slot.lent)) intact.set(slot.lent, index);
      else slot.lent = copy(slot.original);
    });

    // A hook may return copies of messages that it did not change. A shallow one still has its message's content.
    let byContent: Map<unknown, number> | undefined;
    const findCopied = (message: Message, likely: number) => {
      if (unchanged(slots[likely]?.original, message)) return likely;
      byContent ??= new Map(slots.map((slot, index) => [slot.lent.content, index]));
      const index = byContent.get(message.content);
      return index !== undefined && unchanged(slots[index]?.original, message) ? index : undefined;
    };

    const changes: Delta = [];
    let run: Run | undefined;
    let expected = 0;
    for (const message of result) {
      const index = intact.get(message) ?? findCopied(message, expected);
      if (index === undefined) {
        run = undefined;
        // As in Pi, a message of a role that no model has is left out.
        if (ROLES.includes(message.role)) changes.push(message);
      } else if (run && index === expected) {
        run[1]++;
      } else {
        run = [index, 1];
        changes.push(run);
      }
      expected = (index ?? expected) + 1;
    }
    return changes.length === 1 && run?.[1] === slots.length ? undefined : changes;
  }
}
