import type { Siblings } from "../loader/loader.ts";
import type { Service } from "../services/service.ts";
import { createApi } from "./api.ts";
import { messageOf } from "./errors.ts";
import { Extension, type ExtensionFile } from "./extension.ts";
import type { Call } from "./peer.ts";
import { refusal, restrictApi } from "./read-only.ts";
import { addContext, isService } from "./services.ts";
import type { Thread } from "./thread.ts";
import { toolConflict } from "./tools.ts";

/** Adds a file's plugin to the thread, and tells whether it is a service plugin. An error says where it arose. */
export async function load(thread: Thread, origin: ExtensionFile, call: Call): Promise<boolean> {
  const { services } = thread;
  while (services.firstLoads.has(origin.file)) await services.firstLoads.get(origin.file);
  if (call.cancelled) return false;
  const loading = new Loading(thread, origin, call);
  const endLoad = services.beginLoad(origin.file);
  call.onCancel(() => {
    loading.discard();
    endLoad();
  });
  try {
    return await loading.run();
  } catch (error) {
    loading.discard();
    const location = thread.platform.locate(error);
    throw new Error(location ? `${location}: ${messageOf(error)}` : messageOf(error));
  } finally {
    endLoad();
  }
}

/** A service plugin has no siblings and is nobody's, since its modules serve every thread. */
function siblingsOf({ thread, realm, origin }: Extension): Siblings | undefined {
  if (!origin.package) return undefined;
  return () => {
    const members = thread.extensions.filter((other) => other.origin.package === origin.package);
    return members.some((member) => member.realm === realm) ? members.flatMap((it) => it.realm.loader ?? []) : [];
  };
}

class Loading {
  readonly #thread: Thread;
  readonly #origin: ExtensionFile;
  readonly #call: Call;
  #extension?: Extension;
  /** What stands behind the context of this run of the factory, once that has been used. */
  #service?: Service;

  constructor(thread: Thread, origin: ExtensionFile, call: Call) {
    this.#thread = thread;
    this.#origin = origin;
    this.#call = call;
  }

  async run(): Promise<boolean> {
    const [thread, { file }] = [this.#thread, this.#origin];
    const service = thread.services.running.get(file) ?? (await this.#runFactory());
    if (this.#call.cancelled) return false;
    if (service) service.join(this.#enter(new Extension(thread, this.#origin, service.realmFor(thread))));
    else this.#service?.serveExtension();

    const extension = this.#extension as Extension;
    for (const name of extension.tools.keys()) {
      const conflict = toolConflict(extension, name);
      if (conflict) throw new Error(conflict);
    }
    extension.activate();
    if (thread.awaitsModels) await thread.models.settled();
    if (this.#call.cancelled) return false;
    if (service) thread.services.running.set(file, service);
    else thread.services.extensions.add(file);
    return service !== undefined;
  }

  /** Leaves nothing of a load that failed. Its timers last until its `onClose` callbacks have run. */
  discard(): void {
    const extension = this.#remove("failed to load");
    if (this.#service) this.#service.end();
    else extension?.realm.close();
  }

  /** Gives the service plugin that the factory returned, if it did. */
  async #runFactory(mayShare = true): Promise<Service | undefined> {
    const thread = this.#thread;
    const former = thread.formerExtensions?.find(
      ({ file, factory }) => mayShare && factory && file === this.#origin.file,
    );
    const extension = this.#enter(new Extension(thread, this.#origin, former?.realm));
    const siblings = mayShare ? siblingsOf(extension) : undefined;
    const factory = former?.factory ?? (await extension.realm.importDefault(extension.file, siblings));
    extension.factory = factory;
    if (typeof factory !== "function") throw new Error("Its default export is not a function");
    if (this.#call.cancelled) return undefined;

    const api = thread.readOnly ? restrictApi(createApi(extension), extension) : createApi(extension);
    if (!thread.readOnly) addContext(api, () => this.#serviceOf(extension));
    const returned: unknown = await extension.realm.run(() => factory(api));
    if (this.#call.cancelled || !isService(extension, returned)) return undefined;
    if (thread.readOnly) throw refusal("returning a service plugin");
    if (extension.realm.loader?.hasBorrowed) return this.#startAgainAlone();

    const service = this.#serviceOf(extension);
    service.define(returned);
    this.#remove("is a service plugin, which has no session for Pi's API to act on");
    thread.releaseRealm(extension.realm);
    return service;
  }

  /** Only its factory shows a service plugin to be one. It must not keep a module that ends with this thread. */
  async #startAgainAlone(): Promise<Service | undefined> {
    await this.#service?.close();
    this.discard();
    this.#service = undefined;
    return this.#call.cancelled ? undefined : this.#runFactory(false);
  }

  #serviceOf(extension: Extension): Service {
    if (!this.#service) {
      this.#service = new (this.#thread.platform.library("pier:pi-internals").Service)(extension);
      if (extension.state === "active") this.#service.serveExtension();
    }
    return this.#service;
  }

  #enter(extension: Extension): Extension {
    this.#extension = extension;
    this.#thread.extensions.push(extension);
    return extension;
  }

  #remove(reason: string): Extension | undefined {
    this.#extension?.retire(reason);
    this.#thread.extensions = this.#thread.extensions.filter((other) => other !== this.#extension);
    return this.#extension;
  }
}
