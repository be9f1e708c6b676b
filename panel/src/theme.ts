import { type CSSVariablesResolver, createTheme } from "@mantine/core";

const FONT = 'Inter, system-ui, -apple-system, "Segoe UI", Roboto, sans-serif';

export const theme = createTheme({
  fontFamily: FONT,
  primaryColor: "sea",
  primaryShade: 7,
  defaultRadius: "md",
  cursorType: "pointer",
  respectReducedMotion: true,
  colors: {
    sea: ["#f0fdfa", "#ccfbf1", "#99f6e4", "#5eead4", "#2dd4bf", "#14b8a6", "#0d9488", "#0f766e", "#115e59", "#134e4a"],
    dark: [
      "#e4e7eb",
      "#c3c9d1",
      "#9aa3ae",
      "#737d8a",
      "#30363f",
      "#262b33",
      "#1c2027",
      "#15181d",
      "#101216",
      "#0b0d10",
    ],
  },
  headings: {
    fontFamily: FONT,
    fontWeight: "600",
    sizes: { h1: { fontSize: "1.5rem" }, h2: { fontSize: "1rem" }, h3: { fontSize: "0.875rem" } },
  },
  components: {
    Text: { defaultProps: { size: "sm" } },
    Anchor: { defaultProps: { inherit: true, underline: "always" } },
    Drawer: { defaultProps: { closeButtonProps: { "aria-label": "Close" } } },
    Modal: { defaultProps: { centered: true, closeButtonProps: { "aria-label": "Close" } } },
    InputWrapper: {
      defaultProps: { withAsterisk: false, inputWrapperOrder: ["label", "input", "description", "error"] },
    },
  },
});

/** The library's own muted colours fall short of the contrast that WCAG AA asks for. */
export const colors: CSSVariablesResolver = () => ({
  variables: {},
  light: {
    "--mantine-color-text": "#171b21",
    "--mantine-color-dimmed": "#5a6472",
    "--mantine-color-placeholder": "#6b7482",
    "--mantine-color-error": "#b42318",
  },
  dark: {
    "--mantine-color-dimmed": "#9aa3ae",
    "--mantine-color-placeholder": "#8a93a0",
    "--mantine-color-error": "#fda29b",
  },
});
