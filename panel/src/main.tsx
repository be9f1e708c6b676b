import "@mantine/core/styles.css";
import "./styles/base.css";
import "./styles/parts.css";
import "./styles/conversation.css";
import { MantineProvider } from "@mantine/core";
import { setNonce } from "get-nonce";
import { createRoot } from "react-dom/client";
import { Router } from "wouter";
import { Gate } from "./session/Gate";
import { colors, theme } from "./theme";

const nonce = document.querySelector<HTMLMetaElement>("meta[name=style-nonce]")?.nonce ?? "";
// For the styles that lock scrolling behind a dialog.
setNonce(nonce);

createRoot(document.getElementById("root") as HTMLElement).render(
  <MantineProvider theme={theme} cssVariablesResolver={colors} defaultColorScheme="auto" getStyleNonce={() => nonce}>
    <Router base="/admin">
      <Gate />
    </Router>
  </MantineProvider>,
);
