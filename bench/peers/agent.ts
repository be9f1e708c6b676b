// The Node package with its defaults, and the same extension as the Pi SDK has.

import { createAgent, createThread } from "../../sdk/node/dist/index.js";
import standard from "../standard.ts";
import { MODEL, PROVIDER, serve } from "./serve.ts";

const extensions = process.env.TOOLS ? [standard, (await import("../tools.ts")).default] : [standard];
const agent = createAgent({ model: `${PROVIDER}/${MODEL}`, pi: { extensions: extensions as never[] } });

serve(async (isNamed) => {
  if (!isNamed) return { run: async (prompt) => (await agent.run({ prompt })).text };
  const thread = createThread();
  return {
    // A result's text has every reply's prose, and the replies that build a history have some.
    async run(prompt) {
      let last = "";
      await agent.run({
        prompt,
        thread,
        events: { onToolCall: () => (last = ""), onText: (piece) => (last += piece) },
      });
      return last;
    },
  };
});
