// A Pi extension that gives the model one tool. It runs unchanged in Pi and in Pier.

import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { Type } from "typebox";

export default function wordCount(pi: ExtensionAPI): void {
  pi.registerTool({
    name: "word_count",
    label: "Word count",
    description: "Count the words in a text.",
    parameters: Type.Object({ text: Type.String({ description: "The text to count" }) }),
    async execute(_id, { text }) {
      const words = text.match(/\S+/g)?.length ?? 0;
      return { content: [{ type: "text", text: `${words} ${words === 1 ? "word" : "words"}` }], details: { words } };
    },
  });
}
