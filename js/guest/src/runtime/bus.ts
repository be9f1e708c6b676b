// `pi.events`. Within a guest it is synchronous and carries any value. Between guests it carries JSON.

import type { Extension, Listener } from "./extension.ts";
import type { Thread } from "./thread.ts";

export function emit(sender: Extension, channel: string, data: unknown): void {
  const { thread } = sender;
  receive(thread, [channel, data]);
  if (!thread.started) return;
  thread.hasOtherGuests ??= thread.ask<boolean>("hasOtherGuests");
  try {
    if (thread.hasOtherGuests) thread.tell("broadcast", [String(channel), data ?? null]);
  } catch (error) {
    sender.report(`events:${channel}`, error);
  }
}

export function receive(thread: Thread, [channel, data]: [string, unknown]): void {
  const deliver = async (receiver: Extension, listener: Listener) => {
    try {
      await receiver.realm.run(() => listener(data));
    } catch (error) {
      receiver.report(`events:${channel}`, error);
    }
  };
  for (const receiver of thread.extensions) {
    for (const { listener } of receiver.channels.get(channel)) deliver(receiver, listener);
  }
}
