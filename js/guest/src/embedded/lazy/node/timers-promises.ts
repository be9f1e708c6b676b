import { currentRealm } from "../../kernel.ts";
import { abortError } from "./errors.ts";

interface Options {
  signal?: AbortSignal;
}

function wait<T>(start: (done: () => void) => { close(): unknown }, value: T, { signal }: Options = {}): Promise<T> {
  return new Promise((resolve, reject) => {
    if (signal?.aborted) return reject(abortError(signal));
    const abort = () => {
      timer.close();
      reject(abortError(signal as AbortSignal));
    };
    const timer = start(() => {
      signal?.removeEventListener("abort", abort);
      resolve(value);
    });
    signal?.addEventListener("abort", abort);
  });
}

export function setTimeout<T>(delay?: number, value?: T, options?: Options) {
  return wait((done) => currentRealm().globals.setTimeout(done, delay), value, options);
}

export function setImmediate<T>(value?: T, options?: Options) {
  return wait((done) => currentRealm().globals.setImmediate(done), value, options);
}

export function setInterval<T>(delay?: number, value?: T, options?: Options): AsyncGenerator<T | undefined> {
  const realm = currentRealm();
  return (async function* () {
    for (;;) yield await realm.run(() => setTimeout(delay, value, options));
  })();
}

export const scheduler = {
  wait: (delay: number, options?: Options) => setTimeout(delay, undefined, options),
  yield: () => setImmediate(),
};
