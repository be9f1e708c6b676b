// Virtual models, whose router picks a physical model for each request.

import type { ModelThinkingLevel } from "@earendil-works/pi-ai";
import type { ModelRouteRequest } from "@earendil-works/pi-coding-agent";
import type { Extension } from "../extension.ts";
import type { Delta } from "../history.ts";
import type { Call } from "../peer.ts";
import type { Thread } from "../thread.ts";
import type { ChatModel, VirtualDefinition } from "./state.ts";

export const THINKING_LEVELS: ModelThinkingLevel[] = ["off", "minimal", "low", "medium", "high", "xhigh", "max"];
const API = "pi-virtual";

export function registerVirtualModel(extension: Extension, definition: VirtualDefinition): void {
  const { thread } = extension;
  const { provider, id, thinkingLevels: levels = ["off"] } = definition;
  if (!provider?.trim() || !id?.trim()) throw new Error("A virtual model needs a provider and an id");
  thread.ask("mayRegister");
  const model: ChatModel = {
    id,
    name: definition.name ?? id,
    api: API,
    provider,
    baseUrl: "",
    reasoning: levels.some((level) => level !== "off"),
    thinkingLevelMap: Object.fromEntries(
      THINKING_LEVELS.map((level) => [level, levels.includes(level) ? level : null]),
    ),
    input: definition.input ?? ["text", "image"],
    cost: { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 },
    contextWindow: definition.contextWindow ?? 0,
    maxTokens: definition.maxTokens ?? 0,
  };
  extension.publish(() => {
    const virtuals = new Map(thread.models.virtuals).set(`${provider}/${id}`, { extension, definition, model });
    announce(thread, virtuals);
    thread.models.virtuals = virtuals;
  });
}

export function unregisterVirtualModel(extension: Extension, provider: string, id: string): void {
  const { thread } = extension;
  extension.publish(() => thread.models.virtuals.delete(`${provider}/${id}`) && announce(thread));
}

function announce(thread: Thread, virtuals = thread.models.virtuals): void {
  thread.ask(
    "virtualModels",
    [...virtuals.values()].map(({ model }) => model),
  );
}

/** The host gives a virtual model the window that is in force, and extensions see the one that it declared. */
export function asDeclared(thread: Thread, model: ChatModel | undefined): ChatModel | undefined {
  return (model?.api === API && thread.models.virtuals.get(`${model.provider}/${model.id}`)?.model) || model;
}

export async function route(thread: Thread, asked: { request: ModelRouteRequest; messages: Delta }, call: Call) {
  const { request } = asked;
  const history = thread.history.provider.update(asked.messages);
  const name = `${request.model.provider}/${request.model.id}`;
  const virtual = thread.models.virtuals.get(name);
  if (!virtual) throw new Error(`Virtual model ${name} is not registered.`);
  const { realm } = virtual.extension;
  const messages = thread.platform.library("@earendil-works/pi-coding-agent").convertToLlm(history as never);
  const { model, thinkingLevel, state } = await realm.run(() =>
    virtual.definition.route({ ...request, messages, signal: call.signalFor(realm) }, thread.context),
  );
  if (!model) throw new Error(`Virtual model ${name} routed to no model.`);
  return { provider: model.provider, id: model.id, thinkingLevel, state: state === request.state ? undefined : state };
}
