// The sections of the system prompt, which are rendered before each request.

import { messageOf } from "../runtime/errors.ts";
import { subscribe } from "../runtime/events/hook.ts";
import type { Extension } from "../runtime/extension.ts";
import type { Call } from "../runtime/peer.ts";
import type { Thread } from "../runtime/thread.ts";
import { agentOf, documentReader, environment, runContext } from "./api.ts";
import type { Definition } from "./definition.ts";
import type { Section, SectionInput, SectionWrap } from "./types.ts";

/** By their names in the thread. `null` removes one. */
type Texts = Record<string, string | null>;

interface Slot {
  /** In the thread. */
  name: string;
  /** Whoever had the last say. */
  member: Extension;
  /** Gone once a wrap has failed. */
  section?: Section;
}

/** pi-durable's names for two of Pier's sections. The others go by their own. */
const CORE_NAMES: Record<string, string> = { preamble: "preamble", agents_md: "project_context" };

/** What each thread was last shown, by key, and the failed wraps that it has been told of. */
const memory = new WeakMap<Thread, { shown: Record<string, string>; reported: Set<SectionWrap> }>();

const sectionWraps = ({ wraps }: Definition) =>
  wraps.filter((wrap) => typeof (wrap as SectionWrap).section === "string") as SectionWrap[];

/** The host asks for sections as long as these have subscribers, and sends its own only for `wrap_sections`. */
export function offerSections(member: Extension, definition: Definition): void {
  if (definition.sections.length > 0) subscribe(member, "render_sections", () => {});
  if (sectionWraps(definition).length > 0) subscribe(member, "wrap_sections", () => {});
}

/** Gives the sections that differ from the host's. */
export async function renderSections(thread: Thread, ofHost: Texts | null, call: Call): Promise<Texts> {
  call.onCancel((reason) => reason === "stopped" && thread.abortRunSignal());
  const { shown, reported } = memory.get(thread) ?? { shown: {}, reported: new Set() };
  const input: SectionInput = {
    ...{ conversationId: thread.info.name, env: environment(thread), shown, read: documentReader() },
    get agent() {
      return agentOf(thread);
    },
  };
  const [texts, showing]: [Texts, Record<string, string>] = [{}, Object.create(null)];
  for (const [key, { name, member, section }] of compose(thread, ofHost ?? {}, reported)) {
    let text: string | undefined;
    try {
      text = section && (await member.realm.run(() => render(section, input, thread)));
    } catch (error) {
      member.report("sections", `Section "${key}" failed, and keeps its text: ${messageOf(error)}`);
      text = Object.hasOwn(shown, key) ? shown[key] : (ofHost?.[name] ?? undefined);
    }
    texts[name] = text ?? null;
    if (text !== undefined) showing[key] = text;
  }
  memory.set(thread, { shown: showing, reported });
  return texts;
}

async function render(section: Section, input: SectionInput, thread: Thread): Promise<string | undefined> {
  const text: unknown = await section.render(input, runContext(thread));
  if (text === undefined || text === null) return undefined;
  if (typeof text !== "string") throw new TypeError("render must give a string or undefined");
  return section.tag === false ? text : `<${section.key}>\n${text}\n</${section.key}>`;
}

/** The plugins' sections, and those of the host's that they wrap, by key. */
function compose(thread: Thread, ofHost: Texts, reported: Set<SectionWrap>): Map<string, Slot> {
  const plugins = thread.active.flatMap((member) => (member.service ? { member, ...member.service.definition } : []));
  const slots = new Map<string, Slot>();
  for (const { member, sections } of plugins) {
    for (const section of sections) slots.set(section.key, { name: `plugin:${section.key}`, member, section });
  }
  for (const { member, ...definition } of plugins) {
    for (const wrap of sectionWraps(definition)) {
      const key = wrap.section;
      const { name, section } = slots.get(key) ?? hostSlot(key, ofHost) ?? {};
      if (!name || !section) continue;
      try {
        const changed = member.realm.run(() => wrap.wrap(section));
        if (changed?.key !== key) throw new Error("it must give a section with the same key");
        slots.set(key, { name, member, section: changed });
      } catch (error) {
        slots.set(key, { name, member });
        if (!reported.has(wrap))
          member.report("wraps", `The wrap of section "${key}" failed, so the section is removed: ${messageOf(error)}`);
        reported.add(wrap);
      }
    }
  }
  return slots;
}

function hostSlot(key: string, ofHost: Texts): Omit<Slot, "member"> | undefined {
  const isCore = Object.hasOwn(CORE_NAMES, key);
  if (!isCore && !Object.hasOwn(ofHost, key)) return undefined;
  const name = isCore ? (CORE_NAMES[key] as string) : key;
  const [text, open, close] = [ofHost[name] ?? undefined, `<${name}>\n`, `\n</${name}>`];
  const tag = name !== "preamble" && (text?.startsWith(open) ?? true);
  return { name, section: { key, tag, render: () => (tag ? text?.slice(open.length, -close.length) : text) } };
}
