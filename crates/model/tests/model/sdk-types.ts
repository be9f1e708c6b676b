import type Anthropic from "@anthropic-ai/sdk";
import type { Content, GenerateContentResponse, GenerationConfig, Tool } from "@google/genai";
import type OpenAI from "openai";

export type AnthropicRequest = Anthropic.MessageCreateParamsStreaming;
export type AnthropicBetaRequest = Anthropic.Beta.Messages.MessageCreateParamsStreaming;
export type AnthropicEvent = Anthropic.RawMessageStreamEvent;

export type CompletionsRequest = OpenAI.ChatCompletionCreateParamsStreaming;
export type CompletionsEvent = OpenAI.ChatCompletionChunk;

export type ResponsesRequest = OpenAI.Responses.ResponseCreateParamsStreaming;
export type ResponsesEvent = OpenAI.Responses.ResponseStreamEvent;

/** Google's SDK has enums where the wire has their strings. */
type AsJson<T> = T extends string ? `${T}` : T extends object ? { [Key in keyof T]: AsJson<T[Key]> } : T;

/** The SDK publishes the types of the body's fields, but not of the body. */
export type GoogleRequest = AsJson<{
  contents: Content[];
  systemInstruction?: Content;
  tools?: Tool[];
  generationConfig: GenerationConfig;
}>;
export type GoogleEvent = AsJson<Partial<GenerateContentResponse>>;
