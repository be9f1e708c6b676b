// An extension that is loaded before the one under test. It reports calls to `ctx.ui`, which a session's extensions
// share. Print mode draws nothing, and these calls are all that many commands do.

import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { report } from "./report.ts";

const METHODS = `select confirm input editor custom notify setStatus setTitle setWidget setFooter setHeader
  setEditorText pasteToEditor setEditorComponent setTheme setWorkingMessage setWorkingIndicator
  setHiddenThinkingLabel`.split(/\s+/);
const WATCHED = Symbol.for("conformance.watched");

export default function spyOnUi(pi: ExtensionAPI): void {
  pi.on("session_start", (_, ctx) => {
    const ui = ctx.ui as unknown as Record<string | symbol, unknown>;
    if (ui[WATCHED]) return;
    ui[WATCHED] = true;
    for (const type of METHODS) {
      const original = ui[type] as (...args: unknown[]) => unknown;
      ui[type] = (...args: unknown[]) => {
        report("ui", { type, args });
        return original(...args);
      };
    }
  });
}
