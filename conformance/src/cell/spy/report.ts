import { SPY_MARK } from "../protocol.ts";

export function report(channel: "events" | "ui" | "state", value: unknown): void {
  console.error(SPY_MARK + JSON.stringify({ channel, value }, plain));
}

function plain(key: string, value: unknown): unknown {
  if (key === "signal") return undefined;
  if (typeof value === "function") return "function";
  return value instanceof Set ? [...value] : value;
}
