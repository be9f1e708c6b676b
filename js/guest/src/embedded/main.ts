// The guest on the embedded engine: its platform and its event loop.

import * as native from "pier:native";
import type { Libraries, Platform } from "../runtime/platform.ts";
import { serve } from "../runtime/serve.ts";
import { supplied } from "./chunks.ts";
import { precompile } from "./compiled.ts";
import { installGlobals } from "./globals/index.ts";
import { setEnvironment } from "./globals/process.ts";
import { EmbeddedRealm, reportFault, reportRejections, trackRejection } from "./realm.ts";
import { sourceFrames } from "./stack.ts";
import { dueTimer, untilNextTimer } from "./timers.ts";

const platform: Platform = {
  prepare({ env, cwd, cacheDir, files }) {
    setEnvironment(env, cwd);
    native.useCache(cacheDir);
    precompile(files);
  },
  createRealm: (thread, onFault) => new EmbeddedRealm(thread, onFault),
  locate: (error) => sourceFrames(error).next().value?.location,
  library: <S extends keyof Libraries>(specifier: S) => supplied.get(specifier) as unknown as Libraries[S],
};

const peer = serve(platform, { send: native.send, receiveBlocking: () => native.receive() as string });
installGlobals((text) => peer.notify("log", undefined, text));
native.trackRejections(trackRejection);

function finishTask(): void {
  for (;;) {
    try {
      native.runJobs();
      reportRejections();
      return;
    } catch (error) {
      reportFault("microtask", error);
    }
  }
}

// A frame and a timer take turns, so that neither starves the other.
for (;;) {
  const frame = native.receive(untilNextTimer());
  if (frame !== undefined) {
    peer.receive(frame);
    finishTask();
  }
  const fire = dueTimer();
  if (fire) {
    fire();
    finishTask();
  }
}
