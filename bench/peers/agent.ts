// The Node package with its defaults, and the same extension as the Pi SDK has.

import { createAgent, createThread } from "../../sdk/node/dist/index.js";
import standard from "../standard.ts";
import { MODEL, PROVIDER, serve } from "./serve.ts";

const agent = createAgent({ model: `${PROVIDER}/${MODEL}`, pi: { extensions: [standard as never] } });

serve(async (isNamed) => {
  const thread = isNamed ? createThread() : undefined;
  return { run: async (prompt) => (await agent.run({ prompt, thread })).text };
});
