// Model calls, until the host serves them.

import { unsupported } from "../runtime/errors.ts";

const refuse =
  (name: string) =>
  // biome-ignore lint/suspicious/noExplicitAny: it stands for functions of many types
  (..._: unknown[]): any => {
    throw unsupported(`Pi's ${name}`);
  };

export const stream = refuse("stream");
export const streamSimple = refuse("streamSimple");
export const streamApi = refuse("stream");
export const streamSimpleApi = refuse("streamSimple");
export const getModel = refuse("getModel");
export const getModels = refuse("getModels");
export const getProviders = refuse("getProviders");
export const getEnvApiKey = refuse("getEnvApiKey");
export const modelRegistry: (thread: unknown) => import("@earendil-works/pi-coding-agent").ModelRegistry =
  refuse("ModelRuntime");
