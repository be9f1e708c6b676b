// The model form's flat fields, and the settings document that they stand for.

import type { Schemas } from "../../api/client";

/** A provider as in Pi's `models.json`. Fields that the form does not show are kept. */
interface Endpoint {
  api?: string;
  baseUrl?: string;
  models?: { id: string; cost?: { input?: number; output?: number } }[];
}

type Settings = Schemas["Revised_ModelSettings"]["value"];

export interface Choice {
  provider: string;
  model: string;
  thinking: string;
  key: string;
  /** Set for a provider that the workspace defines itself, as are the prices. */
  endpoint?: { api: string; baseUrl: string };
  input?: number;
  output?: number;
}

const endpointsOf = (settings: Settings) => (settings.providers ?? {}) as Record<string, Endpoint | undefined>;

/** The fields that follow from picking a model. */
export function picked(settings: Settings, provider: string, model: string): Omit<Choice, "thinking"> {
  const { api, baseUrl, models } = endpointsOf(settings)[provider] ?? {};
  const { input, output } = models?.find(({ id }) => id === model)?.cost ?? {};
  return { provider, model, key: "", endpoint: api && baseUrl ? { api, baseUrl } : undefined, input, output };
}

export function choiceOf(settings: Settings, offer: Schemas["ModelOffer"]): Choice {
  const [provider = "", ...id] = (offer.current ?? settings.model ?? "").split("/");
  return { ...picked(settings, provider, id.join("/")), thinking: settings.thinking ?? "" };
}

export function settingsOf(before: Settings, { provider, thinking, endpoint, input, output, ...choice }: Choice) {
  const [providers, id] = [{ ...endpointsOf(before) }, choice.model.trim()];
  if (endpoint) {
    const models = providers[provider]?.models ?? [];
    const known = models.find((model) => model.id === id);
    const model = { ...known, id, cost: { ...known?.cost, input: input ?? 0, output: output ?? 0 } };
    const address = { api: endpoint.api, baseUrl: endpoint.baseUrl.trim() };
    providers[provider] = {
      ...providers[provider],
      ...address,
      models: [model, ...models.filter((it) => it !== known)],
    };
  }
  return { model: `${provider}/${id}`, thinking: thinking || null, providers };
}

export function unusedName(offer: Schemas["ModelOffer"]): string {
  const isTaken = (name: string) => offer.providers.some(({ id }) => id === name);
  let name = "custom";
  for (let number = 2; isTaken(name); number++) name = `custom-${number}`;
  return name;
}
