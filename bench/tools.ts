// An extension with as many tools as the variable TOOLS says.

import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { Type } from "typebox";

export default function tools(pi: ExtensionAPI): void {
  for (let number = 0; number < Number(process.env.TOOLS); number += 1) {
    pi.registerTool({
      name: `chore_${number}`,
      label: "Chore",
      description: `Does the chore with the number ${number}.`,
      parameters: Type.Object({ text: Type.String({ description: "What to do" }), times: Type.Integer() }),
      execute: async () => ({ content: [{ type: "text", text: "done" }], details: {} }),
    });
  }
}
