import dark from "@earendil-works/pi-coding-agent/dist/modes/interactive/theme/dark.json" with { type: "json" };
import light from "@earendil-works/pi-coding-agent/dist/modes/interactive/theme/light.json" with { type: "json" };
import {
  theme as currentTheme,
  initTheme,
  type Theme,
} from "@earendil-works/pi-coding-agent/dist/modes/interactive/theme/theme.js";

export function getBuiltinThemes(): object {
  return { dark, light };
}

/** No screen needs drawing again when a theme's file changes. */
export function startThemeWatcher(): void {}

/** Pi's command picks a theme as it starts. Here that waits for the first use, unless an extension has picked one. */
export const theme = new Proxy({} as Theme, {
  get(_, name) {
    if (!(Symbol.for("@earendil-works/pi-coding-agent:theme") in globalThis)) initTheme();
    return Reflect.get(currentTheme, name);
  },
});
