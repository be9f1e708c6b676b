// Slash commands, and the wider context that they get.

import type { ExtensionAPI, ExtensionCommandContext } from "@earendil-works/pi-coding-agent";
import { createContext } from "./context.ts";
import type { Extension } from "./extension.ts";
import type { Call } from "./peer.ts";
import { resourceCommands } from "./resources.ts";
import { sendMessage, sendUserMessage } from "./session/messages.ts";
import { expire } from "./stale.ts";
import type { Thread } from "./thread.ts";

type CommandOptions = Parameters<ExtensionAPI["registerCommand"]>[1];
type NewSessionOptions = NonNullable<Parameters<ExtensionCommandContext["newSession"]>[0]>;

export function registerCommand(extension: Extension, name: string, options: CommandOptions): void {
  if (typeof name !== "string" || !name) throw new Error("A command needs a name: registerCommand(name, { handler })");
  if (typeof options?.handler !== "function") throw new Error(`The command /${name} has no handler function`);
  extension.commands.set(name, { name, sourceInfo: extension.sourceInfo, ...options });
  extension.publish(() => announceCommands(extension.thread));
}

function registered(thread: Thread) {
  return thread.active.flatMap((owner) => [...owner.commands.values()].map((command) => ({ owner, command })));
}

/** The host names a command by its place in this list. */
export function announceCommands(thread: Thread): void {
  const commands = registered(thread).map(({ command: { name, description, sourceInfo } }) => ({
    name,
    description: typeof description === "string" ? description : undefined,
    source: "extension",
    sourceInfo,
  }));
  thread.tell("commands", [...commands, ...resourceCommands(thread)]);
}

export async function runCommand(thread: Thread, { index, args }: { index: number; args: string }, call: Call) {
  const found = registered(thread)[index];
  if (!found) throw new Error("The command is no longer registered");
  call.onCancel(() => thread.abortRunSignal());
  await found.owner.realm.run(() => found.command.handler(args, createCommandContext(thread)));
}

function createCommandContext(thread: Thread): ExtensionCommandContext {
  const change = (how: object, options?: NewSessionOptions) => changeSession(thread, context, how, options);
  const context: ExtensionCommandContext = Object.assign(createContext(thread), {
    getSystemPromptOptions: () => thread.ask("promptOptions"),
    waitForIdle: async () => (thread.isAboutToWork ? undefined : thread.request("waitForIdle")),
    reload: async () => void (await change({ kind: "reload" })),
    newSession: (options) => change({ kind: "new" }, options),
    fork: (entryId, options) => change({ kind: "fork", entryId, inclusive: options?.position === "at" }, options),
    async switchSession(file, options) {
      const entries = readSessionFile(thread, file);
      return change({ kind: "resume", file, entries }, options);
    },
    navigateTree: async (targetId, options) => ({
      cancelled: !(await thread.request("navigate", { ...options, targetId })),
    }),
  } satisfies Partial<ExtensionCommandContext>);
  return context;
}

function readSessionFile(thread: Thread, file: string): unknown[] {
  const { migrateSessionEntries, parseSessionEntries, readText } = thread.platform.library("pier:pi-internals");
  const records = parseSessionEntries(readText(file));
  if (records[0]?.type !== "session") throw new Error(`${file} is not one of Pi's session files`);
  migrateSessionEntries(records);
  return records.slice(1);
}

async function changeSession(
  thread: Thread,
  old: ExtensionCommandContext,
  change: object,
  options: NewSessionOptions = {},
) {
  if (!(await thread.request("changeSession", change))) return { cancelled: true };
  expire(old, thread.platform);
  try {
    await options.setup?.(thread.session as never);
  } finally {
    await thread.request("startSession");
  }
  const context = createCommandContext(thread);
  await options.withSession?.(
    Object.assign(context, {
      async sendMessage(...args: Parameters<ExtensionAPI["sendMessage"]>) {
        if (sendMessage(thread, ...args)) await thread.request("waitForIdle");
      },
      async sendUserMessage(...args: Parameters<ExtensionAPI["sendUserMessage"]>) {
        sendUserMessage(thread, ...args);
        await thread.request("waitForIdle");
      },
    }),
  );
  return { cancelled: false };
}
