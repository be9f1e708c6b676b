// Each host words its prompt and its core tools in its own way. What an extension adds is what is left without that.

import type { JsonObject, Recording } from "../cell/protocol.ts";
import { facetsOf } from "./facets.ts";
import { stringsIn } from "./json.ts";

/** Shorter wording counts only as a whole line. */
const SHORTEST_PHRASE = 16;
/** Wording in one host may be none in the other, so a section of the prompt loses its blank lines in both. */
const SECTION = /^<(tools|rules|project_context|skills)>\n/;
const MODEL_SENTENCE = /(?:You are powered by the model|Your model is) (.+?) \(.+?\)\./g;

export class Wording {
  readonly #lines: Set<string>;
  readonly #phrases: RegExp;

  /** Takes each host's run without an extension. A line that both of them have is no one's own, and stays. */
  constructor(pi: Recording, pier: Recording) {
    this.#lines = linesOf(pi).symmetricDifference(linesOf(pier));
    const phrases = [...this.#lines].filter(({ length }) => length >= SHORTEST_PHRASE);
    const escaped = phrases.sort((a, b) => b.length - a.length).map(literally);
    this.#phrases = new RegExp(escaped.join("|") || "(?!)", "g");
  }

  /** `text` without the hosts' wording, or nothing if that was all of it. */
  erase(text: string): string | undefined {
    const whole = inOneForm(text);
    const lines = whole.split("\n").map((line) => (this.#lines.has(line) ? "" : line.replace(this.#phrases, "")));
    if (lines.join("\n") === whole && !SECTION.test(whole)) return whole;
    return lines.filter((line) => line !== "").join("\n") || undefined;
  }
}

export function literally(text: string): string {
  return text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
}

/** The hosts name the model in different sentences, and indent the facts about a skill differently. */
function inOneForm(text: string): string {
  return text.replace(MODEL_SENTENCE, "«model $1»").replace(/^ +(?=<(name|description|location)>)/gm, "");
}

function linesOf(recording: Recording): Set<string> {
  const { prompt, tools, messages, events, state } = facetsOf(recording);
  const options = events.map((event) => (event as JsonObject).systemPromptOptions as JsonObject | undefined);
  const texts = [
    ...stringsIn([prompt, messages]),
    ...options.flatMap((given) => [given?.toolSnippets, given?.toolGuidelines].flatMap(stringsIn)),
    ...Array.from(JSON.stringify([tools, state]).matchAll(/"description":("(?:[^"\\]|\\.)*")/g), ([, text]) =>
      JSON.parse(`${text}`),
    ),
  ];
  return new Set(texts.flatMap((text) => inOneForm(text).split("\n")).filter((line) => line !== ""));
}
