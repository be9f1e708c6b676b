// `SessionManager.list` and `listAll` should find the thread too, and its file is written only for those who ask.

import * as fs from "node:fs/promises";
import { currentThread } from "pier:linker";
import { getSessionsDir as piSessionsDir } from "@earendil-works/pi-coding-agent/dist/config.js";

function askForFile(): void {
  try {
    const thread = currentThread();
    if (!thread.readOnly) thread.session.getSessionFile();
  } catch {
    // A factory has no session yet. The other sessions are listed all the same.
  }
}

export function readdir(...args: Parameters<typeof fs.readdir>) {
  askForFile();
  return fs.readdir(...args);
}

export function getSessionsDir(): string {
  askForFile();
  return piSessionsDir();
}
