// `ctx.sessionManager`. Each reader first fetches the entries that the guest has not seen.

import type { Usage } from "@earendil-works/pi-ai";
import type {
  ExtensionAPI,
  ExtensionContext,
  SessionEntry,
  SessionHeader,
  SessionManager,
  SessionTreeNode,
} from "@earendil-works/pi-coding-agent";
import { unsupported } from "../errors.ts";
import type { Thread } from "../thread.ts";
import { wholeTokens } from "../usage.ts";
import { customMessage } from "./messages.ts";

interface TreeView {
  sessionId: string;
  began: string;
  entries: SessionEntry[];
  leafId: string | null;
}

type Readers = ExtensionContext["sessionManager"];

/** Pi tells of the entries that `pi` adds, and not of those that `sessionManager` does. */
type Appending = "append" | "appendUnannounced";

export function usageEntry({ kind, provider, model, usage, note }: Parameters<ExtensionAPI["appendUsage"]>[0]): object {
  return { type: "usage", kind, provider, model, usage: wholeTokens(usage), note };
}

export function nameEntry(name: string): object {
  const line = String(name ?? "").replace(/[\r\n]+/g, " ");
  return { type: "session_info", name: line.trim() };
}

export class SessionMirror implements Readers {
  readonly #thread: Thread;
  #tree: TreeView = { sessionId: "", began: "", entries: [], leafId: null };
  readonly #byId = new Map<string, SessionEntry>();
  /** The latest label entry for each target. */
  readonly #labels = new Map<string, { label: string | undefined; timestamp: string }>();
  /** By entry id, what extensions gave as the `data` of entries that have yet to be fetched. */
  readonly #given = new Map<string, unknown>();

  constructor(thread: Thread) {
    this.#thread = thread;
  }

  #sync(): TreeView {
    const known = this.#tree;
    const latest = this.#thread.ask<TreeView>("tree", [known.sessionId, known.entries.length]);
    if (latest.sessionId !== known.sessionId) {
      this.#tree = { ...latest, entries: [] };
      this.#byId.clear();
      this.#labels.clear();
    }
    this.#tree.leafId = latest.leafId;
    for (const entry of latest.entries) {
      if (entry.type === "custom" && this.#given.has(entry.id)) entry.data = this.#given.get(entry.id);
      this.#given.delete(entry.id);
      this.#tree.entries.push(entry);
      this.#byId.set(entry.id, entry);
      if (entry.type === "label") this.#labels.set(entry.targetId, { label: entry.label, timestamp: entry.timestamp });
    }
    return this.#tree;
  }

  /** For when the extensions go, since another tree may use the same ids. */
  releaseGiven(): void {
    this.#given.clear();
  }

  getCwd(): string {
    return this.#thread.info.cwd;
  }

  /** Where the host keeps no copy of the thread, it is like a session that Pi keeps in memory. */
  getSessionFile(): string | undefined {
    return this.#thread.ask<string | null>("sessionFile") ?? undefined;
  }

  getSessionDir(): string {
    return this.getSessionFile()?.replace(/\/[^/]*$/, "") ?? "";
  }

  getCustomSessionDir(): undefined {
    return undefined;
  }

  usesDefaultSessionDir(): boolean {
    return true;
  }

  isPersisted(): boolean {
    return this.getSessionFile() !== undefined;
  }

  getSessionId(): string {
    return this.#sync().sessionId;
  }

  getHeader(): SessionHeader {
    const { sessionId: id, began: timestamp } = this.#sync();
    return { type: "session", version: 3, id, timestamp, cwd: this.getCwd() };
  }

  getSessionName(): string | undefined {
    return this.#sync().entries.findLast((entry) => entry.type === "session_info")?.name || undefined;
  }

  getEntries(): SessionEntry[] {
    return this.#sync().entries.slice();
  }

  getEntryCount(): number {
    return this.#sync().entries.length;
  }

  getEntry(id: string): SessionEntry | undefined {
    if (!this.#byId.has(id)) this.#sync();
    return this.#byId.get(id);
  }

  getChildren(parentId: string): SessionEntry[] {
    return this.#sync().entries.filter((entry) => entry.parentId === parentId);
  }

  getLeafId(): string | null {
    return this.#sync().leafId;
  }

  getLeafEntry(): SessionEntry | undefined {
    return this.#byId.get(this.getLeafId() ?? "");
  }

  getLabel(id: string): string | undefined {
    this.#sync();
    return this.#labels.get(id)?.label || undefined;
  }

  getBranch(fromId?: string): SessionEntry[] {
    const { leafId } = this.#sync();
    const path = new Set<SessionEntry>();
    let entry = this.#byId.get(fromId ?? leafId ?? "");
    for (; entry && !path.has(entry); entry = this.#byId.get(entry.parentId ?? "")) path.add(entry);
    return [...path].reverse();
  }

  getTree(): SessionTreeNode[] {
    const nodes = new Map<string | null, SessionTreeNode>();
    const roots: SessionTreeNode[] = [];
    for (const entry of this.#sync().entries) {
      const { label, timestamp } = this.#labels.get(entry.id) ?? {};
      const node = { entry, children: [], label, labelTimestamp: label ? timestamp : undefined };
      (nodes.get(entry.parentId)?.children ?? roots).push(node);
      nodes.set(entry.id, node);
    }
    return roots;
  }

  buildContextEntries(): ReturnType<Readers["buildContextEntries"]> {
    const { entries, leafId } = this.#sync();
    return this.#thread.platform.library("pier:pi-internals").buildContextEntries(entries, leafId);
  }

  buildSessionProjection(): ReturnType<Readers["buildSessionProjection"]> {
    const { entries, leafId } = this.#sync();
    return this.#thread.platform.library("pier:pi-internals").buildSessionProjection(entries, leafId);
  }

  buildSessionContext(): ReturnType<SessionManager["buildSessionContext"]> {
    const { messages, thinkingLevel, model } = this.buildSessionProjection();
    return { messages, thinkingLevel, model };
  }

  // Pi's types give these to `newSession`'s `setup` alone, but extensions reach them on any context.

  appendMessage(message: Parameters<SessionManager["appendMessage"]>[0]): string {
    if (message.role !== "custom") return this.#append({ type: "message", message });
    return this.#append({ type: "custom_message", ...customMessage(message) });
  }

  appendCustomMessageEntry(
    ...[customType, content, display, details]: Parameters<SessionManager["appendCustomMessageEntry"]>
  ): string {
    return this.#append({ type: "custom_message", ...customMessage({ customType, content, display, details }) });
  }

  appendCustomEntry(customType: string, data?: unknown): string {
    return this.appendCustom("appendUnannounced", customType, data);
  }

  /** As in Pi, readers in this process get `data` itself, with its later changes. What is stored is `data` as it is now. */
  appendCustom(how: Appending, customType: string, data?: unknown): string {
    const id = this.#append({ type: "custom", customType, data }, how);
    if (data !== undefined) this.#given.set(id, data);
    return id;
  }

  appendUsage(kind: string, provider: string, model: string, usage: Usage, note?: string): string {
    return this.#append(usageEntry({ kind, provider, model, usage, note }));
  }

  appendSessionInfo(name: string): string {
    return this.#append(nameEntry(name));
  }

  appendLabelChange(targetId: string, label: string | undefined): string {
    return this.#append({ type: "label", targetId, label });
  }

  appendModelChange(provider: string, modelId: string): string {
    return this.#append({ type: "model_change", provider, modelId });
  }

  appendThinkingLevelChange(thinkingLevel: string): string {
    return this.#append({ type: "thinking_level_change", thinkingLevel });
  }

  appendCompaction(
    ...[summary, firstKeptEntryId, tokensBefore, details, fromHook, usage]: Parameters<
      SessionManager["appendCompaction"]
    >
  ): string {
    const counts = { tokensBefore: Math.round(tokensBefore), usage: wholeTokens(usage) };
    return this.#append({ type: "compaction", summary, firstKeptEntryId, details, fromHook, ...counts });
  }

  appendContextEdit(...[targetId, replacement]: Parameters<SessionManager["appendContextEdit"]>): string {
    return this.#append({ type: "context_edit", targetId, replacement });
  }

  branch(id: string): void {
    this.#thread.ask("moveLeaf", String(id));
  }

  resetLeaf(): void {
    this.#thread.ask("moveLeaf", null);
  }

  branchWithSummary(
    ...[id, summary, details, fromHook, usage]: Parameters<SessionManager["branchWithSummary"]>
  ): string {
    const fromId = this.getLeafId() ?? "root";
    this.#thread.ask("moveLeaf", id);
    return this.#append({ type: "branch_summary", fromId, summary, details, fromHook, usage: wholeTokens(usage) });
  }

  createBranchedSession(): never {
    throw unsupported("sessionManager.createBranchedSession(): use ctx.fork()");
  }

  newSession(): never {
    throw unsupported("sessionManager.newSession(): use ctx.newSession()");
  }

  setSessionFile(): never {
    throw unsupported("sessionManager.setSessionFile(): use ctx.switchSession()");
  }

  // Fields that Pi's types make private.

  get sessionId(): string {
    return this.getSessionId();
  }

  get sessionFile(): string | undefined {
    return this.getSessionFile();
  }

  get cwd(): string {
    return this.getCwd();
  }

  get leafId(): string | null {
    return this.getLeafId();
  }

  get fileEntries(): (SessionHeader | SessionEntry)[] {
    return [this.getHeader(), ...this.getEntries()];
  }

  #append(body: object, how: Appending = "appendUnannounced"): string {
    return this.#thread.ask(how, body);
  }
}
