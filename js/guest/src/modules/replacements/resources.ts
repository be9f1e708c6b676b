// What a session that an extension makes may load. As in Pier itself, nothing is discovered or downloaded unasked.

import { currentThread } from "pier:linker";
import { DefaultResourceLoader as PiResourceLoader } from "@earendil-works/pi-coding-agent/dist/core/resource-loader.js";

/** Loads only the extensions that its options name. */
export class DefaultResourceLoader extends PiResourceLoader {
  constructor(options: ConstructorParameters<typeof PiResourceLoader>[0]) {
    super({ ...options, noExtensions: true });
  }
}

/** Keeps the package manager from installing what the settings list. */
export const isOfflineModeEnabled = () => true;

/** Gives a file's factory, through Pier's loader in place of jiti. */
export async function loadExtensionModule(file: string): Promise<unknown> {
  const factory = await currentThread().createRealm(file).importDefault(file);
  return typeof factory === "function" ? factory : undefined;
}
