import { check, checkCommon, checkCount, isRecord, isText } from "./check.ts";
import { type Actions, register } from "./child/targets.ts";
import { normalizeCredentials } from "./credentials.ts";
import { checkEvents } from "./events.ts";
import { type Factory, sortExtensions } from "./extensions.ts";
import { describeCredentials, loginActions } from "./logins.ts";
import { run } from "./run.ts";
import { resolveSandboxConfig, type SandboxConfig } from "./sandbox/config.ts";
import type { Schema } from "./schema.ts";
import { TextStream } from "./text-stream.ts";
import { checkedTools, type ToolDefinition } from "./tools.ts";
import type { Agent, AgentOptions } from "./types.ts";

/** Checks the options, and throws `InvalidOptionError` or `CredentialError`. Nothing starts before the first run. */
export function createAgent<Schemas extends Record<string, Schema>>(options: AgentOptions<Schemas>): Agent {
  const setup = new AgentSetup(options as AgentOptions);
  return {
    run: (options) => run(setup, options) as never,
    stream(options) {
      const textStream = new TextStream();
      const result = run(setup, options, { onText: (delta) => textStream.push(delta) });
      // This also keeps a failure from counting as unhandled while the text is still being read.
      const end = () => textStream.end();
      result.then(end, end);
      return { textStream, result: result as never };
    },
  };
}

/** @internal */
export class AgentSetup {
  readonly id: number;
  readonly options: AgentOptions;
  readonly tools: Map<string, ToolDefinition>;
  readonly factories: Map<string, Factory>;
  readonly sandbox: SandboxConfig;
  readonly actions: Actions;
  /** What the child is told. */
  readonly definition: object;

  constructor(options: AgentOptions) {
    check(isRecord(options as unknown), "createAgent needs an object of options");
    const { model, systemPrompt = "", coreTools = true, maxRepairs = 1, maxRetries } = options;
    check(isText(model), "model must be a name such as anthropic/claude-sonnet-4-6");
    check(typeof systemPrompt === "string", "systemPrompt must be a string");
    check(typeof coreTools === "boolean", "coreTools must be true or false");
    checkCount("maxRepairs", maxRepairs);
    checkCount("maxRetries", maxRetries);
    checkCommon(options);
    checkEvents(options.events);
    const keySource = normalizeCredentials(options.credentials);
    const { sources: extensions, factories } = sortExtensions(options.pi?.extensions);
    const credentials = describeCredentials(keySource);

    this.options = { ...options };
    this.tools = checkedTools(options.tools);
    this.factories = factories;
    this.sandbox = resolveSandboxConfig(options.sandbox);
    this.actions = loginActions(keySource);
    this.definition = { model, systemPrompt, credentials, extensions, coreTools, maxRepairs, maxRetries };
    this.id = register(this);
  }
}
