// Drives the real binary in Chromium. The order matters.

import "./setup.ts";
import "./plugins.ts";
import "./chat.ts";
import "./workspace.ts";
import "./code-truth.ts";
import "./cloudflare.ts";
import "./github.ts";
import "./roles.ts";
import "./codex.ts";
import "./review.ts";
