// `ctx.ui` where nobody can answer: dialogs are dismissed and nothing is drawn.

import type { ExtensionUIContext, Theme } from "@earendil-works/pi-coding-agent";

const ignore = () => undefined;
const dismiss = async () => undefined;
const plain = (text: string) => text;

/** Leaves text as it is. */
const theme = {
  fg: (_color, text) => text,
  bg: (_color, text) => text,
  style: plain,
  bold: plain,
  italic: plain,
  underline: plain,
  inverse: plain,
  strikethrough: plain,
  getFgAnsi: () => "",
  getBgAnsi: () => "",
  getColorMode: () => "truecolor",
  getThinkingBorderColor: () => plain,
  getBashModeBorderColor: () => plain,
} satisfies Partial<Theme> as unknown as Theme;

export const printModeUi: ExtensionUIContext = Object.freeze({
  theme,
  select: dismiss,
  input: dismiss,
  editor: dismiss,
  custom: dismiss as () => Promise<never>,
  confirm: async () => false,
  onTerminalInput: () => ignore,
  getEditorText: () => "",
  getAllThemes: () => [],
  getToolsExpanded: () => false,
  setTheme: () => ({ success: false, error: "UI not available" }),
  addAutocompleteProvider: ignore,
  getEditorComponent: ignore,
  getTheme: ignore,
  notify: ignore,
  pasteToEditor: ignore,
  setEditorComponent: ignore,
  setEditorText: ignore,
  setFooter: ignore,
  setHeader: ignore,
  setHiddenThinkingLabel: ignore,
  setStatus: ignore,
  setTitle: ignore,
  setToolsExpanded: ignore,
  setWidget: ignore,
  setWorkingIndicator: ignore,
  setWorkingMessage: ignore,
  setWorkingVisible: ignore,
});
