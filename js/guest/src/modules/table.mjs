// The modules that Pi's loader supplies, and which of their exports Pier has. The build reads this file.
//
// A module has:
// - `specifiers`: what extensions import.
// - `entry`: the file that Pi supplies. Its other exports throw when used.
// - `parts`: `[file, ...names]`. Each becomes a chunk that is evaluated when one of its names is first used.
//   Without names, it has all that the file exports. An earlier part wins.
// - `namespaces`: exports that are another module of this table.

const ai = "@earendil-works/pi-ai/dist";
const agent = "@earendil-works/pi-coding-agent/dist";

const typebox = (path) => [`typebox${path}`, `@sinclair/typebox${path}`];
const pi = (...paths) => paths.flatMap((path) => [`@earendil-works/${path}`, `@mariozechner/${path}`]);

const commonBuilders = [
  "typebox/build/typebox.mjs",
  ...["Any", "Array", "Boolean", "Enum", "Integer", "Literal", "Null", "Number"],
  ...["Object", "Optional", "String", "Union", "Unknown", "Unsafe"],
];
const allOfTypebox = ["typebox/build/index.mjs"];
const modelHelpers = [`${ai}/models.js`, "calculateCost", "clampThinkingLevel", "getSupportedThinkingLevels"];

export const modules = {
  Type: { entry: "typebox/build/typebox.mjs", parts: [commonBuilders, ["typebox/build/typebox.mjs"]] },
  typebox: {
    specifiers: typebox(""),
    entry: "typebox/build/index.mjs",
    namespaces: { Type: "Type", default: "Type" },
    parts: [commonBuilders, allOfTypebox],
  },
  compile: {
    specifiers: typebox("/compile"),
    entry: "typebox/build/compile/index.mjs",
    parts: [["typebox/build/compile/index.mjs"]],
  },
  value: {
    specifiers: typebox("/value"),
    entry: "typebox/build/value/index.mjs",
    parts: [["typebox/build/value/index.mjs"]],
  },
  ai: {
    specifiers: pi("pi-ai", "pi-ai/compat"),
    entry: `${ai}/compat.js`,
    namespaces: { Type: "Type" },
    parts: [
      [`${agent}/core/extensions/pi-ai-extension-view.js`, "StringEnum"],
      [`${ai}/utils/event-stream.js`],
      [`${ai}/utils/json-parse.js`],
      [`${ai}/utils/overflow.js`],
      [`${ai}/utils/text.js`],
      [`${ai}/utils/transcript.js`],
      modelHelpers,
    ],
  },
  models: { specifiers: pi("pi-ai/models"), entry: `${ai}/models.js`, parts: [modelHelpers] },
  oauth: { specifiers: pi("pi-ai/oauth"), entry: `${ai}/oauth.js` },
  providers: { specifiers: pi("pi-ai/providers/all"), entry: `${ai}/providers/all.js` },
  agent: {
    specifiers: pi("pi-coding-agent"),
    entry: `${agent}/index.js`,
    parts: [
      [`${agent}/core/extensions/types.js`],
      [`${agent}/core/messages.js`, "convertToLlm"],
      [`${agent}/core/tools/truncate.js`],
    ],
  },
  core: { specifiers: pi("pi-agent-core"), entry: "@earendil-works/pi-agent-core/dist/index.js" },
  tui: { specifiers: pi("pi-tui"), entry: "@earendil-works/pi-tui/dist/index.js" },
};
