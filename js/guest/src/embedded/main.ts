// The guest on the embedded engine: its platform, and its start.

import * as native from "pier:native";
import type { Libraries, Platform } from "../runtime/platform.ts";
import { serve } from "../runtime/serve.ts";
import { supplied } from "./chunks.ts";
import { forgetCode, prepareLoader } from "./compiled.ts";
import { installGlobals } from "./globals/index.ts";
import { setEnvironment } from "./globals/process.ts";
import { host } from "./host.ts";
import { runLoop } from "./loop.ts";
import { EmbeddedRealm, trackRejection } from "./realm.ts";
import { installStackTraces, sourceFrames } from "./stack.ts";

const platform: Platform = {
  prepare(setup) {
    setEnvironment(setup.env, setup.cwd);
    prepareLoader(setup);
  },
  forgetCode,
  createRealm: (thread, onFault) => new EmbeddedRealm(thread, onFault),
  locate: (error) => sourceFrames(error).next().value?.location,
  library: <S extends keyof Libraries>(specifier: S) => supplied.get(specifier) as unknown as Libraries[S],
};

const peer = serve(platform, { send: native.send, receiveBlocking: () => native.receive() as string });
host.connect(peer);
installGlobals();
installStackTraces();
native.trackRejections(trackRejection);
runLoop((frame) => peer.receive(frame));
