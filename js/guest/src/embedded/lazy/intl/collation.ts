// The order of ICU's root locale for ASCII and accented Latin letters. Other characters follow their code points.

import { checkFormat } from "./locale.ts";

interface Options {
  numeric?: boolean;
  sensitivity?: "base" | "accent" | "case" | "variant";
}

const ORDER = "\t\n\v\f\r _-,;:!?.'\"()[]{}@*/\\&#%`^+<=>|~$0123456789abcdefghijklmnopqrstuvwxyz";
const ACCENT_ORDER = "\u0301\u0300\u0306\u0302\u030c\u030a\u0308\u030b\u0303\u0307\u0338\u0327\u0328\u0304";
const EXPANSIONS: Record<string, string> = {
  ß: "s\u0335s",
  æ: "a\u0335e",
  œ: "o\u0335e",
  ø: "o\u0338",
  đ: "d\u0335",
  ł: "l\u0335",
};
const KEPT_KEYS = 20_000;
const LONGEST_KEPT = 256;

/** A sort asks for each key many times. */
const keys = new Map<string, string>();

const weight = (rank: number) => String.fromCharCode(rank + 1);

function letterWeight(letter: string): string {
  const rank = ORDER.indexOf(letter);
  if (rank >= 0) return weight(2 * rank);
  // Other symbols come between ASCII's and the digits, and other letters come last.
  return weight(/[\p{L}\p{N}]/u.test(letter) ? 2 * ORDER.length : 2 * ORDER.indexOf("~") + 1) + letter;
}

/** A string that sorts as `text` should: by its letters, then by their accents, then by their case. */
function keyOf(text: string, numeric: boolean, sensitivity: string): string {
  const key = { letters: "", accents: "", cases: "" };
  for (const unit of text.normalize("NFD").match(numeric ? /\d+|./gsu : /./gsu) ?? []) {
    const lower = unit.toLowerCase();
    if (numeric && /\d/.test(unit)) {
      const digits = unit.replace(/^0+/, "");
      key.letters += letterWeight("0") + weight(digits.length) + digits;
      continue;
    }
    for (const part of EXPANSIONS[lower] ?? lower) {
      if (part >= "\u0300" && part <= "\u036f") {
        key.accents += weight(ACCENT_ORDER.indexOf(part) + 1 || part.charCodeAt(0));
      } else {
        key.letters += letterWeight(part);
        key.accents += weight(0);
        key.cases += weight(Number(lower !== unit));
      }
    }
  }
  const counts = (difference: string) => sensitivity === "variant" || sensitivity === difference;
  return `${key.letters}\0${counts("accent") ? key.accents : ""}\0${counts("case") ? key.cases : ""}`;
}

function keptKey(text: unknown, options?: Options): string {
  const id = options ? `${options.numeric}${options.sensitivity} ${text}` : ` ${text}`;
  let key = keys.get(id);
  if (key === undefined) {
    key = keyOf(`${text}`, options?.numeric ?? false, options?.sensitivity ?? "variant");
    if (keys.size >= KEPT_KEYS) keys.clear();
    if (id.length <= LONGEST_KEPT) keys.set(id, key);
  }
  return key;
}

export function compare(one: unknown, other: unknown, locales?: unknown, options?: Options): number {
  if (locales || options) checkFormat(locales, options ?? {}, ["numeric", "sensitivity"]);
  const first = keptKey(one, options);
  const second = keptKey(other, options);
  return first < second ? -1 : Number(first > second);
}
