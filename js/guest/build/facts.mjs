// Facts that are read from Pi's code, where bundling that code would bring in far too much.

import { readdirSync, readFileSync } from "node:fs";
import { installed, writeOutput } from "./chunks.mjs";

const read = (path) => readFileSync(installed(`@earendil-works/${path}`), "utf8");

/** Where `pier:pi-facts` is written, under OUT. */
export const FACTS = "pi-facts.js";

export function writeFacts() {
  const facts = { providers: providers(), interactiveMethods: interactiveMethods() };
  const exports = Object.entries(facts).map(([name, value]) => `export const ${name} = ${JSON.stringify(value)};\n`);
  writeOutput(FACTS, exports.join(""));
}

function providers() {
  const files = readdirSync(installed("@earendil-works/pi-ai/dist/providers/data"));
  const ids = files.flatMap((file) => file.match(/^([\w-]+)\.json$/)?.[1] ?? []);
  return Object.fromEntries(
    ids.map((id) => {
      const code = read(`pi-ai/dist/providers/${id}.js`);
      const [, name, baseUrl] =
        code.match(/(?:id: "[\w-]+",\s+name:|options\.name \?\?) "(.+?)"(?:,\s+baseUrl: "(.+?)")?/) ?? [];
      if (!name) throw new Error(`Pi's provider ${id} has no name where it used to be.`);
      return [id, { name, baseUrl }];
    }),
  );
}

function interactiveMethods() {
  const code = read("pi-coding-agent/dist/modes/interactive/interactive-mode.js");
  const [body] = code.match(/^export class InteractiveMode .*?^}/ms);
  return Array.from(body.matchAll(/^ {4}(?:async )?(?!constructor\b)(\w+)\(.*\{$/gm), ([, name]) => name);
}
