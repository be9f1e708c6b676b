// The Pi SDK at its cheapest: it stores nothing, discovers nothing, and imports the extension once.

import {
  createAgentSession,
  DefaultResourceLoader,
  getAgentDir,
  ModelRuntime,
  SessionManager,
  SettingsManager,
} from "@earendil-works/pi-coding-agent";
import standard from "../standard.ts";
import { MODEL, PROVIDER, serve } from "./serve.ts";

const modelRuntime = await ModelRuntime.create();
const model = modelRuntime.getModel(PROVIDER, MODEL);

serve(async () => {
  const settingsManager = SettingsManager.inMemory();
  const resourceLoader = new DefaultResourceLoader({
    cwd: process.cwd(),
    agentDir: getAgentDir(),
    settingsManager,
    extensionFactories: [standard],
    noExtensions: true,
    noSkills: true,
    noPromptTemplates: true,
    noThemes: true,
    noContextFiles: true,
  });
  await resourceLoader.reload();
  const sessionManager = SessionManager.inMemory();
  const { session } = await createAgentSession({
    model,
    modelRuntime,
    resourceLoader,
    sessionManager,
    settingsManager,
  });
  return {
    async run(prompt) {
      await session.prompt(prompt);
      return session.getLastAssistantText();
    },
    close: () => session.dispose(),
  };
});
