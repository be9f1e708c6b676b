// The guest on the Node engine.

import * as nodeModule from "node:module";
import { sourceFrames } from "../loader/stack.ts";
import { SuppliedModules } from "../modules/index.ts";
import { createFetch } from "../runtime/fetch.ts";
import type { Libraries, Platform } from "../runtime/platform.ts";
import { serve } from "../runtime/serve.ts";
import { forgetCode, locate } from "./compiler.ts";
import { Modules } from "./modules.ts";
import { Pipe } from "./pipe.ts";
import { chargeFaults, hideBootScript, redirectOutput, setArguments, setEnvironment } from "./process.ts";
import { obeyProxyVariables } from "./proxy.ts";
import { currentRealm, NodeRealm } from "./realm.ts";
import { ask, loadChunk, save } from "./scripts.ts";

/** Only some of the Nodes that Pier runs on have these. */
const { enableCompileCache, flushCompileCache } = nodeModule as Partial<typeof nodeModule>;

export function start(socket: number): void {
  const supplied = new SuppliedModules(loadChunk, () => currentRealm()?.serving ?? currentRealm()?.thread ?? process);
  const modules = new Modules(supplied);
  let caches = false;

  const platform: Platform = {
    prepare({ env, cacheDir, confinement }) {
      setEnvironment(env);
      caches = !confinement;
      if (caches) enableCompileCache?.(`${cacheDir}/node`);
      if (confinement) globalThis.fetch = createFetch(peer);
      else obeyProxyVariables(env);
    },
    forgetCode,
    createRealm: (thread, onFault) => new NodeRealm(modules, thread, onFault),
    locate: (error) => sourceFrames(error, locate).next().value?.location,
    library: <S extends keyof Libraries>(specifier: S) => supplied.get(specifier) as unknown as Libraries[S],
  };

  // The host kills a guest without notice, so compiled code is saved as soon as the guest has a moment.
  const saveSoon = setTimeout(() => {
    if (caches) save();
    flushCompileCache?.();
  }, 2);
  const pipe = new Pipe({ fd: socket }, (frame) => {
    peer.receive(frame);
    saveSoon.refresh();
  });
  const peer = serve(platform, pipe);

  hideBootScript();
  setArguments();
  redirectOutput((text) => peer.notify("log", undefined, text));
  chargeFaults((cause) => peer.notify("failed", undefined, cause));
  peer.receive(ask<string>("setup").value);
}
