import { createApi } from "./api.ts";
import { messageOf } from "./errors.ts";
import { Extension, type ExtensionFile } from "./extension.ts";
import type { Call } from "./peer.ts";
import { restrictApi } from "./read-only.ts";
import type { Thread } from "./thread.ts";
import { toolConflict } from "./tools.ts";

/** Evaluates an extension and runs its factory. An error says where in the source it arose. */
export async function load(thread: Thread, origin: ExtensionFile, call: Call): Promise<void> {
  const extension = new Extension(thread, origin);
  const discard = () => {
    extension.close();
    thread.extensions = thread.extensions.filter((other) => other !== extension);
  };
  thread.extensions.push(extension);
  call.onCancel(discard);
  try {
    const factory = await extension.realm.importDefault(origin.file);
    if (typeof factory !== "function") throw new Error("Its default export is not a function");
    if (call.cancelled) return;
    const api = thread.readOnly ? restrictApi(createApi(extension), extension) : createApi(extension);
    await extension.realm.run(() => factory(api));
    if (call.cancelled) return;
    for (const name of extension.tools.keys()) {
      const conflict = toolConflict(extension, name);
      if (conflict) throw new Error(conflict);
    }
    extension.activate();
    if (thread.models.refreshes.size > 0) await thread.models.settled();
  } catch (error) {
    discard();
    const location = thread.platform.locate(error);
    throw new Error(location ? `${location}: ${messageOf(error)}` : messageOf(error));
  }
}
