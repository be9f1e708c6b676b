import { messageOf } from "../../../../js/guest/src/runtime/errors.ts";
import { fromBase64, isBase64, toBase64 } from "../base64.ts";
import { check, checkedEnv, isRecord } from "../check.ts";
import { Child } from "../child/child.ts";
import { type Outcome, unwrap } from "../child/failure.ts";
import { type Actions, register, signalOf, unregister } from "../child/targets.ts";
import { SandboxError } from "../errors.ts";
import { assertSafeWorkspacePath, normalizeFiles, unlikeADrive } from "../files.ts";
import { resolveSandboxConfig, type SandboxConfig, type SandboxOption, type SandboxSession } from "./config.ts";

export interface ExecOptions {
  /** Relative to the sandbox's folder. */
  cwd?: string;
  env?: Record<string, string | undefined>;
  /** Kills the command. */
  signal?: AbortSignal;
}

export interface ExecResult {
  exitCode: number;
  stdout: string;
  stderr: string;
}

export interface SandboxSnapshot {
  version: 1;
  /** `data` is base64. */
  files: { path: string; data: string }[];
}

/** A sandbox that outlasts runs. Paths are relative to its folder. */
export interface Sandbox {
  readonly id: string;
  readonly capabilities: { ports: boolean; resume: boolean; nativeSnapshot: boolean };
  /** Runs a command with the access that the agent's `bash` has. */
  exec(command: string, options?: ExecOptions): Promise<ExecResult>;
  /** Gives null if there is no such file. */
  readFile(path: string): Promise<Uint8Array | null>;
  readTextFile(path: string): Promise<string | null>;
  /** Makes the folders above the file. */
  writeFile(path: string, content: string | Uint8Array): Promise<void>;
  /** Removes a file or a folder, if there is one. */
  remove(path: string): Promise<void>;
  /** Its regular files. */
  snapshot(): Promise<SandboxSnapshot>;
  /** Runs `work` once all earlier work with this key has ended. Nothing else takes these locks. */
  lock<T>(key: string, work: () => T | Promise<T>): Promise<T>;
  /** It may be called again, and any other method then fails. A host folder stays. */
  destroy(): Promise<void>;
}

export async function createSandbox(option?: SandboxOption): Promise<Sandbox> {
  return Handle.open(resolveSandboxConfig(option));
}

/** A confined scratch folder. */
export function createVirtualSandbox(options?: Pick<ExecOptions, "env">): Promise<Sandbox> {
  return createSandbox({ type: "virtual", env: options?.env });
}

/** A confined scratch folder with the files of a snapshot. */
export async function restoreSandbox(snapshot: SandboxSnapshot, options?: Pick<ExecOptions, "env">): Promise<Sandbox> {
  check(
    isRecord(snapshot) && snapshot.version === 1 && Array.isArray(snapshot.files),
    "that is not a snapshot of version 1",
  );
  const paths = new Set<string>();
  for (const file of snapshot.files) {
    const path = assertSafeWorkspacePath(file?.path);
    check(isBase64(file.data) && !paths.has(path), `the snapshot's ${path} is there twice, or is not in base64`);
    paths.add(path);
  }
  const sandbox = await createVirtualSandbox(options);
  try {
    for (const { path, data } of snapshot.files) await sandbox.writeFile(path, fromBase64(data));
    return sandbox;
  } catch (error) {
    await sandbox.destroy();
    throw error;
  }
}

/** @internal */
export class Handle implements Sandbox {
  readonly id: string;
  readonly capabilities: Sandbox["capabilities"];
  readonly actions: Actions;
  /** The absolute path of its folder, once it is open. */
  folder = "";
  readonly #number = register(this);
  readonly #config: SandboxConfig;
  readonly #session?: SandboxSession;
  readonly #locks = new Map<string, Promise<unknown>>();
  #place?: { child: Child; opened: Promise<string> };
  #destroyed?: Promise<void>;

  static async open(
    config: SandboxConfig,
    options: { sessionId?: string; abortSignal?: AbortSignal } = {},
  ): Promise<Handle> {
    const child = Child.current();
    const session = config.type === "custom" ? await guarded(() => config.provider.createSession(options)) : undefined;
    const handle = new Handle(config, session);
    try {
      await handle.idIn(child);
      return handle;
    } catch (error) {
      await handle.destroy();
      throw error;
    }
  }

  private constructor(config: SandboxConfig, session?: SandboxSession) {
    const resume = config.type === "host" || (config.type === "custom" && Boolean(config.provider.resumeSession));
    this.id = session?.id ?? crypto.randomUUID();
    this.capabilities = { ports: false, resume, nativeSnapshot: false };
    this.actions = session ? sessionActions(session) : {};
    this.#config = config;
    this.#session = session;
  }

  /** The number by which `child` knows it. A new child is told of it, unless its files went with the old one. */
  async idIn(child: Child): Promise<number> {
    check(!this.#destroyed, `the sandbox ${this.id} has been destroyed`);
    if (this.#place?.child !== child) {
      const isLost = this.#place && this.#config.type === "virtual";
      if (isLost) throw new SandboxError(`the sandbox ${this.id} went with the pier process`, { code: "child_exited" });
      const opened = child.request<Outcome<string>>("openSandbox", [this.#number, this.#describe()]).then(unwrap);
      this.#place = { child, opened };
    }
    this.folder = await this.#place.opened;
    return this.#number;
  }

  async exec(command: string, { cwd = "", env, signal }: ExecOptions = {}): Promise<ExecResult> {
    check(typeof command === "string" && typeof cwd === "string", "a command and its cwd must be strings");
    return this.#use({ action: "exec", command, cwd, env: checkedEnv(env) }, signal);
  }

  async readFile(path: string): Promise<Uint8Array | null> {
    const bytes = await this.#use<string | null>({ action: "read", path: assertSafeWorkspacePath(path) });
    return bytes === null ? null : fromBase64(bytes);
  }

  async readTextFile(path: string): Promise<string | null> {
    const bytes = await this.readFile(path);
    return bytes && new TextDecoder().decode(bytes);
  }

  async writeFile(path: string, content: string | Uint8Array): Promise<void> {
    for (const file of normalizeFiles([
      typeof content === "string" ? { path, text: content } : { path, bytes: content },
    ])) {
      await this.#use({ action: "write", path: file.path, bytes: toBase64(file.bytes) });
    }
  }

  async remove(path: string): Promise<void> {
    await this.#use({ action: "remove", path: assertSafeWorkspacePath(path) });
  }

  async snapshot(): Promise<SandboxSnapshot> {
    const files = [];
    for (const path of (await this.#use<string[]>({ action: "list" })).map(unlikeADrive)) {
      const data = await this.#use<string | null>({ action: "read", path });
      if (data !== null) files.push({ path, data });
    }
    return { version: 1, files };
  }

  async lock<T>(key: string, work: () => T | Promise<T>): Promise<T> {
    check(!this.#destroyed, `the sandbox ${this.id} has been destroyed`);
    const done = Promise.resolve(this.#locks.get(key)).then(() => work());
    const release = () => this.#locks.get(key) === ended && this.#locks.delete(key);
    const ended: Promise<unknown> = done.then(release, release);
    this.#locks.set(key, ended);
    return done;
  }

  destroy(): Promise<void> {
    this.#destroyed ??= this.#release();
    return this.#destroyed;
  }

  async #release(): Promise<void> {
    const [child, session] = [this.#place?.child, this.#session];
    unregister(this.#number);
    // A child that has died has nothing to forget.
    await child?.request("forget", this.#number).catch(() => {});
    if (session) await guarded(() => (session.destroy ? session.destroy() : session.stop?.()));
  }

  async #use<T>(operation: object, signal?: AbortSignal): Promise<T> {
    const child = Child.current();
    return unwrap(await child.request<Outcome<T>>("useSandbox", [await this.idIn(child), operation], { signal }));
  }

  #describe(): object {
    const config = this.#config;
    if (config.type === "custom") return { type: "custom", folder: this.#session?.defaultWorkingDirectory };
    if (config.type === "virtual") return { type: "virtual", env: config.env ?? {} };
    return { ...config, env: config.env ?? {}, hostEnv: process.env, inheritHostEnv: config.inheritHostEnv === true };
  }
}

function sessionActions(session: SandboxSession): Actions {
  return {
    async exec(options: { command: string }, call) {
      const { exitCode, stdout, stderr } = await session.run({ ...options, abortSignal: signalOf(call) });
      return { exitCode, stdout, stderr };
    },
    async read(path: string, call) {
      const bytes = await session.readBinaryFile({ path, abortSignal: signalOf(call) });
      return bytes && toBase64(bytes);
    },
    async write([path, bytes]: [string, string], call) {
      await session.writeBinaryFile({ path, content: fromBase64(bytes), abortSignal: signalOf(call) });
    },
  };
}

async function guarded<T>(work: () => PromiseLike<T> | undefined): Promise<T | undefined> {
  try {
    return await work();
  } catch (cause) {
    throw new SandboxError(`the sandbox's provider failed: ${messageOf(cause)}`, { code: "sandbox_failed", cause });
  }
}
