import type { InputEvent, InputEventResult } from "@earendil-works/pi-coding-agent";
import type { Call } from "../peer.ts";
import { expand } from "../resources.ts";
import type { Thread } from "../thread.ts";
import { hooks } from "./hook.ts";

/** Each handler sees the text that those before it left. Skills and templates are expanded last. */
export async function input(
  thread: Thread,
  { expands, ...event }: InputEvent & { expands: boolean },
  call: Call,
): Promise<InputEventResult> {
  let { text, images } = event;
  for (const hook of hooks(thread, event.type, call)) {
    const result = await hook.attempt<InputEventResult>({ ...event, text, images });
    if (result?.action === "handled") return { action: "handled" };
    if (result?.action !== "transform") continue;
    if (typeof result.text === "string") [text, images] = [result.text, result.images ?? images];
    else hook.report("A transform needs a text");
  }
  if (expands) text = expand(thread, text);
  return text === event.text && images === event.images
    ? { action: "continue" }
    : { action: "transform", text, images };
}
