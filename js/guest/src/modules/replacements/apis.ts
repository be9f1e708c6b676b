// Pi's wire APIs. The host speaks them, so that each request is budgeted and no provider's SDK is bundled.

import { currentThread } from "pier:linker";
import type { ProviderStreams } from "@earendil-works/pi-ai";
import { streamApi, streamSimpleApi } from "../../runtime/models/library.ts";

const onHost = (api: string) => (): ProviderStreams => ({
  stream: (model, context, options) => streamApi(currentThread(), api, model, context, options),
  streamSimple: (model, context, options) => streamSimpleApi(currentThread(), api, model, context, options),
});

export const anthropicMessagesApi = onHost("anthropic-messages");
export const azureOpenAIResponsesApi = onHost("azure-openai-responses");
export const bedrockConverseStreamApi = onHost("bedrock-converse-stream");
export const googleGenerativeAIApi = onHost("google-generative-ai");
export const googleInteractionsApi = onHost("google-interactions");
export const googleVertexApi = onHost("google-vertex");
export const mistralConversationsApi = onHost("mistral-conversations");
export const openAICodexResponsesApi = onHost("openai-codex-responses");
export const openAICompletionsApi = onHost("openai-completions");
export const openAIResponsesApi = onHost("openai-responses");
export const piMessagesApi = onHost("pi-messages");
