// The modules that Pi's loader supplies, and where Pier departs from their code. The build reads this file, and bundles
// the declarations that the entries' exports reach. Paths are those of the pinned packages.

const agent = "@earendil-works/pi-coding-agent/dist";
const ai = "@earendil-works/pi-ai/dist";
const core = "@earendil-works/pi-agent-core/dist";
const tui = "@earendil-works/pi-tui/dist";

const typebox = (path) =>
  ["", "@sinclair/"].map((scope) => [`${scope}typebox${path}`, `typebox/build${path}/index.mjs`]);
const pi = (path, file) => ["@earendil-works", "@mariozechner"].map((scope) => [`${scope}/${path}`, file]);
const tools = (...names) => names.map((name) => `${agent}/core/tools/${name}.js`);

const wireApis = [
  ...["anthropic-messages", "azure-openai-responses", "bedrock-converse-stream", "google-generative-ai"],
  ...["google-interactions", "google-vertex", "mistral-conversations", "openai-codex-responses"],
  ...["openai-completions", "openai-responses", "pi-messages"],
];

/** The file behind each specifier. */
export const entries = Object.fromEntries([
  ...typebox(""),
  ...typebox("/value"),
  ...typebox("/compile"),
  ...pi("pi-tui", `${tui}/index.js`),
  ...pi("pi-ai", `${agent}/core/extensions/pi-ai-extension-view.js`),
  ...pi("pi-ai/compat", `${agent}/core/extensions/pi-ai-extension-view.js`),
  ...pi("pi-ai/models", `${ai}/models.js`),
  ...pi("pi-ai/oauth", `${ai}/oauth.js`),
  ...pi("pi-ai/providers/all", `${ai}/providers/all.js`),
  ...pi("pi-agent-core", `${core}/index.js`),
  ...pi("pi-coding-agent", `${agent}/index.js`),
]);

/** What most extensions use. It lies together in the binary, so that fewer pages come into memory. */
export const common = {
  "typebox/build/typebox.mjs": "Object String Optional Number Integer Boolean Array Literal Union Unsafe".split(" "),
};

/**
 * Each export of a file in `replacements/` takes the place of the top-level name, declared or imported, that the listed
 * files have. The replacement itself can still import the original.
 */
export const replacements = {
  "agent.ts": [`${core}/stream-fn.js`],
  "apis.ts": wireApis.map((api) => `${ai}/api/${api}.lazy.js`),
  "catalog.ts": [`${ai}/providers/all.js`, `${ai}/env-api-keys.js`],
  "compat.ts": [`${ai}/compat.js`],
  "resources.ts": ["extensions/loader", "package-manager", "resource-loader"].map((file) => `${agent}/core/${file}.js`),
  "sessions.ts": [`${agent}/core/session-manager.js`],
  "imports.ts": [`${ai}/auth/context.js`, `${tui}/native-platform.js`],
  "interactive.ts": [`${agent}/modes/interactive/interactive-mode.js`],
  "model-runtime.ts": [`${agent}/core/model-runtime.js`],
  "tool-files.ts": tools("read", "write", "edit", "grep"),
  "tool-processes.ts": [`${agent}/utils/shell.js`, ...tools("bash", "grep", "find")],
  "config.ts": [`${agent}/config.js`],
  "downloads.ts": [`${agent}/utils/tools-manager.js`],
  "images.ts": [`${agent}/utils/photon.js`, `${agent}/utils/image-resize.js`],
  "theme.ts": [`${agent}/modes/interactive/theme/theme.js`],
};

/** Top-level names and re-exports that throw when they are called or constructed. */
export const unavailable = {
  [`${agent}/index.js`]: [
    ...["main", "RpcClient", "runPrintMode", "runRpcMode"],
    ...["createCodemodeExtension", "createMcpExtension"],
  ],
  [`${ai}/providers/all.js`]: [
    ...["getBuiltinImageModel", "getBuiltinImageModels", "getBuiltinClassifierModel", "getBuiltinClassifierModels"],
    ...["getAllBuiltinModels", "googleAiUltraProvider", "radiusProvider", "getBuiltinModelDataGeneratedAt"],
  ],
  [`${ai}/image-models.js`]: ["getImageModel", "getImageModels", "getImageProviders"],
  [`${ai}/images.js`]: ["generateImages"],
  [`${ai}/providers/images/register-builtins.js`]: [
    ...["generateChatImagesOpenRouter", "generateImagesOpenRouter", "registerBuiltInImagesApiProviders"],
  ],
  [`${ai}/providers/classifiers/register-builtins.js`]: ["registerBuiltInClassifierApiProviders"],
  [`${ai}/api/bedrock-converse-stream.lazy.js`]: ["setBedrockProviderLoader", "setBedrockProviderModule"],
  // The original `ModelRuntime.create` uses these.
  [`${agent}/core/model-runtime.js`]: [
    ...["FileModelsStore", "personalizeOpenRouterCatalog", "withPersonalizedCatalog", "withRemoteCatalog"],
  ],
  // Only Windows uses it.
  [`${agent}/utils/child-process.js`]: ["crossSpawn"],
};

/** Files whose top-level statements, other than declarations, are left out. */
export const inert = [`${agent}/config.js`, `${agent}/core/sdk.js`, `${ai}/compat.js`, `${ai}/env-api-keys.js`];

/** Packages that the other bundled packages import, and what they get instead. */
export const aliases = { "graceful-fs": "node:fs", "signal-exit": "signal-exit.cjs" };

/**
 * Declarations that call for the Node engine, as do the built-ins that the embedded one lacks, and so every export that
 * reaches one. Nobody can tell beforehand what the files that `loadExtensionModule` is given will import.
 */
export const nodeOnly = ["loadExtensionModule"];
