import { isBase64, toBase64 } from "./base64.ts";
import { check, isRecord } from "./check.ts";

/** It is runcell's, so that stored values keep their meaning. */
export const TOOL_CONTENT_TYPE = "runcell.tool-content";

const IMAGE_TYPES = ["image/png", "image/jpeg", "image/gif", "image/webp"];
/** In bytes. */
const LARGEST_IMAGE = 5 * 2 ** 20;

export type ToolContentInput<Data = Uint8Array | string> =
  { type: "text"; text: string } | { type: "image"; data: Data; mediaType: string };

export interface ToolContent {
  type: typeof TOOL_CONTENT_TYPE;
  version: 1;
  /** Images are in base64. */
  content: ToolContentInput<string>[];
}

/** A tool's result that the model gets as text and images, and not as JSON. */
export function toolContent(parts: readonly ToolContentInput[]): ToolContent {
  check(Array.isArray(parts) && parts.length > 0, "toolContent needs an array of at least one part");
  return { type: TOOL_CONTENT_TYPE, version: 1, content: parts.map(checkedPart) };
}

export function isToolContent(value: unknown): value is ToolContent {
  return isRecord(value) && value.type === TOOL_CONTENT_TYPE && value.version === 1 && Array.isArray(value.content);
}

function checkedPart(part: ToolContentInput): ToolContentInput<string> {
  if (part?.type === "text" && typeof part.text === "string") return { type: "text", text: part.text };
  check(part?.type === "image", 'a part must be { type: "text", text } or { type: "image", data, mediaType }');
  const mediaType = String(part.mediaType).toLowerCase();
  check(IMAGE_TYPES.includes(mediaType), `an image's mediaType must be one of ${IMAGE_TYPES.join(", ")}`);
  const { data } = part;
  check(data instanceof Uint8Array || isBase64(data), "an image's data must be bytes, or padded base64");
  const size = Buffer.byteLength(data, "base64");
  check(size > 0 && size <= LARGEST_IMAGE, `an image must have 1 byte to ${LARGEST_IMAGE / 2 ** 20} MiB`);
  return { type: "image", data: typeof data === "string" ? data : toBase64(data), mediaType };
}
