import { readFileSync } from "node:fs";
import * as system from "pier:native/system";
import { errno, fileError, signals } from "./system-errors.ts";

const CLOCK_TICK_MS = 10;

export const EOL = "\n";
export const devNull = "/dev/null";
export const constants = {
  get errno() {
    return errno;
  },
  get signals() {
    return signals;
  },
};

export const platform = () => process.platform;
export const arch = () => system.arch;
export const endianness = () => (new Uint8Array(Uint16Array.of(1).buffer)[0] ? "LE" : "BE");
export const availableParallelism = () => system.parallelism();
export const type = () => system.uname()[0];
export const hostname = () => system.uname()[1];
export const release = () => system.uname()[2];
export const version = () => system.uname()[3];
export const machine = () => system.uname()[4];
export const homedir = () => process.env.HOME ?? userInfo().homedir;

export function tmpdir(): string {
  const { TMPDIR, TMP, TEMP } = process.env;
  const folder = TMPDIR || TMP || TEMP || "/tmp";
  return folder.length > 1 && folder.endsWith("/") ? folder.slice(0, -1) : folder;
}

export function userInfo() {
  try {
    const [username, homedir, shell] = system.user();
    return { uid: system.geteuid(), gid: system.getegid(), username, homedir, shell };
  } catch (thrown) {
    throw fileError(thrown, "uv_os_get_passwd");
  }
}

const kernelFile = (name: string) => readFileSync(`/proc/${name}`, "utf8");
const memory = (field: string) => Number(kernelFile("meminfo").match(`${field}: +(\\d+)`)?.[1]) * 1024;

export const totalmem = () => memory("MemTotal");
export const freemem = () => memory("MemAvailable");
export const loadavg = () => kernelFile("loadavg").split(" ", 3).map(Number);
export const uptime = () => Number.parseFloat(kernelFile("uptime"));

export function cpus() {
  const descriptions = kernelFile("cpuinfo").split("\n\n");
  return Array.from(kernelFile("stat").matchAll(/^cpu\d+ (.*)/gm), ([, ticks = ""], index) => {
    const field = (name: string) => descriptions[index]?.match(`${name}\\s*: (.*)`)?.[1];
    const [user, nice, sys, idle, , irq] = ticks.split(" ").map((count) => Number(count) * CLOCK_TICK_MS);
    return {
      model: field("model name") ?? "unknown",
      speed: Math.trunc(Number(field("cpu MHz") ?? 0)),
      times: { user, nice, sys, idle, irq },
    };
  });
}
