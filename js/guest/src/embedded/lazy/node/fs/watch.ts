import { EventEmitter } from "node:events";
import * as nodePath from "node:path";
import { currentRealm, type EmbeddedRealm } from "../../../kernel.ts";
import { validateFunction } from "../errors.ts";
import { fileError } from "../system-errors.ts";
import { nameIn, type Options, optionsOf, type Path, pathOf } from "./arguments.ts";
import { statSync } from "./entries.ts";
import { type Change, watchPath } from "./inotify.ts";
import { type Dirent, Stats } from "./stats.ts";
import { readdirSync } from "./trees.ts";

type Listener = (...args: unknown[]) => void;
type WatchOptions = Options & { recursive?: boolean };

const POLL_INTERVAL = 5007;

/** No watcher keeps the guest alive. */
class Watcher extends EventEmitter {
  ref(): this {
    return this;
  }

  unref(): this {
    return this;
  }
}

class FSWatcher extends Watcher {
  readonly #realm = currentRealm();
  readonly #root: string;
  readonly #options: WatchOptions;
  /** By the path from the root. */
  readonly #stops = new Map<string, () => void>();

  constructor(root: string, options: WatchOptions) {
    super();
    this.#root = root;
    this.#options = options;
    if (this.#realm.closed) return;
    try {
      this.#watch("");
    } catch (thrown) {
      throw Object.assign(fileError(thrown, "watch", root), { filename: root });
    }
    this.#realm.resources.add(this);
    options.signal?.addEventListener("abort", () => this.close());
    if (options.recursive && statSync(root)?.isDirectory()) this.#watchInside("", false);
  }

  close(): void {
    if (!this.#realm.resources.delete(this)) return;
    for (const stop of this.#stops.values()) stop();
    this.#realm.globals.process.nextTick(() => this.emit("close"));
  }

  #watch(folder: string): void {
    const listener = (change: Change) => this.#realm.task("watcher", () => this.#changed(folder, change))();
    const stop = watchPath(folder ? `${this.#root}/${folder}` : this.#root, listener);
    this.#stops.get(folder)?.();
    this.#stops.set(folder, stop);
  }

  /** What a new folder holds by the time it is watched is new too. */
  #watchInside(folder: string, isNew: boolean): void {
    let entries: Dirent[];
    try {
      if (folder) this.#watch(folder);
      entries = readdirSync(`${this.#root}/${folder}`, { withFileTypes: true }) as Dirent[];
    } catch (thrown) {
      const error = thrown instanceof Error ? thrown : fileError(thrown, "watch", `${this.#root}/${folder}`);
      if (Reflect.get(error, "code") !== "ENOENT") process.nextTick(() => this.emit("error", error));
      return;
    }
    for (const entry of entries) {
      const path = nodePath.join(folder, entry.name as string);
      if (entry.isDirectory()) this.#watchInside(path, isNew);
      if (isNew) this.#report("rename", path);
    }
  }

  #changed(folder: string, { kind, name, isNewFolder }: Change): void {
    if (folder && !name) return;
    const path = name ? nodePath.join(folder, name) : nodePath.basename(this.#root);
    this.#report(kind, path);
    if (isNewFolder && this.#options.recursive && this.#realm.resources.has(this)) this.#watchInside(path, true);
  }

  #report(kind: Change["kind"], path: string): void {
    if (this.#realm.resources.has(this)) this.emit("change", kind, nameIn(path, this.#options.encoding));
  }
}

export function watch(path: Path, ...rest: unknown[]): FSWatcher {
  const listener = rest.find((argument) => typeof argument === "function") as Listener | undefined;
  const watcher = new FSWatcher(
    pathOf(path, "filename"),
    optionsOf(rest[0] === listener ? undefined : (rest[0] as WatchOptions)),
  );
  return listener ? watcher.on("change", listener) : watcher;
}

class StatWatcher extends Watcher {
  readonly #timer: NodeJS.Timeout;

  constructor(path: string, interval: number) {
    super();
    const look = () => {
      try {
        return statSync(path) as Stats;
      } catch {
        return new Stats([]);
      }
    };
    let last = look();
    if (last.ino === 0) setImmediate(() => this.emit("change", last, last));
    this.#timer = setInterval(() => {
      const previous = last;
      last = look();
      const keys = ["ino", "size", "mode", "mtimeMs", "ctimeMs"] as const;
      if (keys.some((key) => last[key] !== previous[key])) this.emit("change", last, previous);
    }, interval);
  }

  stop(): void {
    clearInterval(this.#timer);
  }
}

const statWatchers = new WeakMap<EmbeddedRealm, Map<string, StatWatcher>>();

export function watchFile(path: Path, ...rest: unknown[]): StatWatcher {
  const listener = rest.pop();
  validateFunction(listener, "listener");
  const { interval = POLL_INTERVAL } = (rest[0] ?? {}) as { interval?: number };
  const file = nodePath.resolve(pathOf(path));
  const watchers = statWatchers.get(currentRealm()) ?? new Map<string, StatWatcher>();
  const watcher = watchers.get(file) ?? new StatWatcher(file, interval);
  statWatchers.set(currentRealm(), watchers.set(file, watcher));
  return watcher.on("change", listener);
}

export function unwatchFile(path: Path, listener?: Listener): void {
  const [file, watchers] = [nodePath.resolve(pathOf(path)), statWatchers.get(currentRealm())];
  const watcher = watchers?.get(file);
  if (listener && watcher?.off("change", listener).listenerCount("change")) return;
  watcher?.stop();
  watchers?.delete(file);
}
