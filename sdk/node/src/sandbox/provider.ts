import { posix } from "node:path";
import { resolveSandboxConfig, type SandboxOption, type SandboxProvider } from "./config.ts";
import { Handle } from "./handle.ts";

/** A mode as a provider, for a custom sandbox that wraps it. Its sessions reach only the files in their own folder. */
export function createSandboxProvider(option?: SandboxOption): SandboxProvider {
  const config = resolveSandboxConfig(option);
  if (config.type === "custom") return config.provider;
  return {
    specificationVersion: "harness-sandbox-v1",
    providerId: `pier-${config.type}`,
    async createSession() {
      const handle = await Handle.open(config);
      const within = (path: string) => posix.relative(handle.folder, posix.resolve(handle.folder, path));
      return {
        id: handle.id,
        defaultWorkingDirectory: handle.folder,
        run: ({ command, workingDirectory: cwd, env, abortSignal: signal }) =>
          handle.exec(command, { cwd, env, signal }),
        readBinaryFile: ({ path }) => handle.readFile(within(path)),
        writeBinaryFile: ({ path, content }) => handle.writeFile(within(path), content),
        destroy: () => handle.destroy(),
      };
    },
  };
}
