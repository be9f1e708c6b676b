// An extension that behaves differently in one respect, which `DIVERGE` names.

import { writeFileSync } from "node:fs";
import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { Type } from "typebox";

const diverges = (respect: string) => process.env.DIVERGE === respect;
const word = (respect: string) => (diverges(respect) ? "other" : "usual");

export default function divergent(pi: ExtensionAPI): void {
  if (diverges("start")) throw new Error("other");
  pi.registerTool({
    name: "probe",
    label: "Probe",
    description: "Reports a word.",
    parameters: Type.Object({ text: Type.String({ description: word("schema") }) }),
    async execute() {
      // The number is left to chance in both hosts, and must not hide the word beside it.
      return {
        content: [{ type: "text", text: `${Math.random()} is ${word("result")}` }],
        details: { kept: word("details") },
      };
    },
  });
  pi.on("before_agent_start", ({ systemPrompt }) => ({
    systemPrompt: diverges("place") ? `Be brief.\n\n${systemPrompt}` : `${systemPrompt}\n\nBe brief.`,
  }));
  pi.on("before_provider_request", ({ payload }) => ({ ...(payload as object), user: word("payload") }));
  pi.registerCommand("act", {
    async handler(_, ctx) {
      const steps = [() => pi.appendEntry("note", word("entry")), () => pi.setSessionName(word("name"))];
      for (const step of diverges("order") ? steps.reverse() : steps) step();
      ctx.ui.notify(word("notice"));
      writeFileSync("README.md", word("file"));
      writeFileSync(`log-${Math.random()}`, word("log"));
      setTimeout(() => {
        throw new Error(word("crash"));
      });
      await new Promise((done) => setTimeout(done, 20));
      if (diverges("loadout")) pi.setActiveTools(["probe"]);
      if (diverges("thinking")) pi.setThinkingLevel("high");
      if (diverges("commit")) await pi.exec("git", ["commit", "-am", "Other"]);
      if (diverges("error")) throw new Error("other");
    },
  });
}
