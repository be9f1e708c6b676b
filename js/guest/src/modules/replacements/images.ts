// Pi scales and converts images with a WebAssembly library that Pier does not carry.

import type { ImageResizeOptions, ResizedImage } from "@earendil-works/pi-coding-agent/dist/utils/image-resize.js";
import { getImageDimensions } from "@earendil-works/pi-tui";

/** Pi's code handles the library's absence, and reports that it could not convert the image. */
export async function loadPhoton(): Promise<null> {
  return null;
}

/** Gives an image that is within the limits as it is. Null is Pi's answer for one that cannot be made to fit. */
export async function resizeImage(
  bytes: Uint8Array,
  mimeType: string,
  { maxWidth = 2000, maxHeight = 2000, maxBytes = 4.5 * 2 ** 20 }: ImageResizeOptions = {},
): Promise<ResizedImage | null> {
  if (Math.ceil(bytes.length / 3) * 4 >= maxBytes) return null;
  const data = Buffer.from(bytes).toString("base64");
  const size = getImageDimensions(data, mimeType);
  if (!size || size.widthPx > maxWidth || size.heightPx > maxHeight) return null;
  const { widthPx: width, heightPx: height } = size;
  return { data, mimeType, width, height, originalWidth: width, originalHeight: height, wasResized: false };
}
