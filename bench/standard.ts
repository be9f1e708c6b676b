// The extension of the standard run: a small TypeBox tool and a `tool_call` hook.

import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { Type } from "typebox";

export default function standard(pi: ExtensionAPI): void {
  let checked = 0;
  pi.on("tool_call", () => {
    checked += 1;
  });
  pi.registerTool({
    name: "repeat",
    label: "Repeat",
    description: "Repeat a text.",
    parameters: Type.Object({ text: Type.String(), times: Type.Integer({ minimum: 1 }) }),
    async execute(_id, { text, times }) {
      return { content: [{ type: "text", text: `ok ${checked}: ${text.repeat(times)}` }], details: {} };
    },
  });
}
