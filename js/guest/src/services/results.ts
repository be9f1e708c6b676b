// A tool's result in pi-durable's form and in Pi's.

import type { AgentToolResult } from "@earendil-works/pi-coding-agent";
import { unsupported } from "../runtime/errors.ts";
import { isObject } from "../runtime/json.ts";
import type { Diagnostic, OutputLimits, ToolResult } from "./types.ts";

export type PiResult = AgentToolResult<unknown>;
type Part = PiResult["content"][number];

const DEFAULT_LIMITS = { maxBytes: 51_200, maxLines: 2_000, retain: "head" } as const;
const NEWLINE = 0x0a;
const DIAGNOSTICS = /^<harness>\n(\[(?:info|warn|error)\] [\s\S]*)\n<\/harness>$/;
const TRUNCATED = "Output truncated";

export function checkResult(result: unknown, subject: string): asserts result is ToolResult {
  const example = '{ output: [{ type: "text", text }] }';
  if (!isObject(result) || !Array.isArray(result.output ?? [])) {
    throw new TypeError(`${subject} must give an object such as ${example}`);
  }
  if (result.content !== undefined && result.output === undefined) {
    throw new TypeError(`${subject} gave "content", but a service plugin's result has "output": ${example}`);
  }
  if (result.kind !== undefined) throw unsupported(`parking a call (a result of the kind "${result.kind}")`);
  if (isObject(result.control) && result.control.handoff !== undefined) throw unsupported("control.handoff");
}

/** The model reads diagnostics in a last part of their own. */
export function toPiResult(result: ToolResult): PiResult {
  const { output = [], diagnostics = [], details, structuredOutput, usage, isError = false, control } = result;
  const lines = diagnostics.map(({ severity, message }) => `[${severity}] ${message}\n`);
  const remarks: Part[] = lines.length > 0 ? [{ type: "text", text: `<harness>\n${lines.join("")}</harness>` }] : [];
  const structuredContent = structuredOutput as PiResult["structuredContent"];
  return {
    content: [...output, ...remarks],
    details,
    structuredContent,
    usage,
    isError,
    terminate: control?.terminate,
  };
}

export function fromPiResult({ content = [], details, structuredContent, usage, isError, terminate }: PiResult) {
  const last = content.at(-1);
  const lines = last?.type === "text" ? DIAGNOSTICS.exec(last.text)?.[1] : undefined;
  return {
    output: lines ? content.slice(0, -1) : content,
    diagnostics: lines?.split(/\n(?=\[(?:info|warn|error)\] )/).map(readDiagnostic) ?? [],
    isError: isError === true,
    details,
    structuredOutput: structuredContent,
    usage,
    ...(terminate && { control: { terminate } }),
  } satisfies ToolResult;
}

function readDiagnostic(line: string): Diagnostic {
  const end = line.indexOf("]");
  const [severity, message] = [line.slice(1, end) as Diagnostic["severity"], line.slice(end + 2)];
  const code = severity === "error" ? "tool_error" : message.startsWith(TRUNCATED) ? "truncated" : undefined;
  return { severity, message, code };
}

/** Text that may arrive in chunks, of which only what the limits allow is kept. */
export class BoundedText {
  readonly #limits: Required<OutputLimits>;
  #text = "";
  #droppedBytes = 0;
  #droppedBreaks = 0;
  #endsMidLine = false;

  constructor(limits: OutputLimits | undefined) {
    const { maxBytes = DEFAULT_LIMITS.maxBytes, maxLines = DEFAULT_LIMITS.maxLines, retain } = limits ?? {};
    this.#limits = { maxBytes, maxLines, retain: retain ?? DEFAULT_LIMITS.retain };
  }

  add(chunk: string): this {
    if (chunk) this.#endsMidLine = !chunk.endsWith("\n");
    if (this.#droppedBytes > 0 && this.#limits.retain === "head") this.#drop(new TextEncoder().encode(chunk));
    else this.#text += chunk;
    if (this.#text.length > 2 * this.#limits.maxBytes) this.#trim();
    return this;
  }

  read(): { text: string; remark?: Diagnostic } {
    this.#trim();
    if (this.#droppedBytes === 0) return { text: this.#text };
    const kept = this.#limits.retain === "head" ? "beginning" : "end";
    const lostLastLine = this.#endsMidLine && this.#text.endsWith("\n");
    const lines = this.#droppedBreaks + Number(lostLastLine);
    const message = `${TRUNCATED} to its ${kept}: ${lines} lines, ${this.#droppedBytes} bytes dropped`;
    return { text: this.#text, remark: { severity: "warn", code: "truncated", message } };
  }

  #trim(): void {
    const { maxBytes, maxLines, retain } = this.#limits;
    if (this.#text.length * 3 <= maxBytes && this.#text.length <= maxLines) return;
    const bytes = new TextEncoder().encode(this.#text);
    const cut = (retain === "head" ? endOfHead : startOfTail)(bytes, maxBytes, maxLines);
    const [before, after] = [bytes.subarray(0, cut), bytes.subarray(cut)];
    const [kept, dropped] = retain === "head" ? [before, after] : [after, before];
    if (dropped.length === 0) return;
    this.#text = new TextDecoder("utf-8", { ignoreBOM: true }).decode(kept);
    this.#drop(dropped);
  }

  #drop(bytes: Uint8Array): void {
    this.#droppedBytes += bytes.length;
    for (let at = bytes.indexOf(NEWLINE); at >= 0; at = bytes.indexOf(NEWLINE, at + 1)) this.#droppedBreaks++;
  }
}

const isMidCharacter = (byte = 0) => (byte & 0xc0) === 0x80;

/** Whole lines, or else as much of the first as fits. */
function endOfHead(bytes: Uint8Array, maxBytes: number, maxLines: number): number {
  let end = 0;
  for (let lines = 0; lines < maxLines && end < bytes.length; lines++) {
    let next = bytes.indexOf(NEWLINE, end) + 1 || bytes.length;
    if (next > maxBytes) {
      if (lines > 0) break;
      for (next = maxBytes; isMidCharacter(bytes[next]); ) next--;
      return next;
    }
    end = next;
  }
  return end;
}

/** Whole lines, or else as much of the last as fits. */
function startOfTail(bytes: Uint8Array, maxBytes: number, maxLines: number): number {
  let start = bytes.length;
  for (let lines = 0; lines < maxLines && start > 0; lines++) {
    let next = start > 1 ? bytes.lastIndexOf(NEWLINE, start - 2) + 1 : 0;
    if (bytes.length - next > maxBytes) {
      if (lines > 0) break;
      for (next = bytes.length - maxBytes; isMidCharacter(bytes[next]); ) next++;
      return next;
    }
    start = next;
  }
  return start;
}

export function textOf(output: readonly Part[], separator = "\n"): string {
  return output.flatMap((part) => (part.type === "text" ? part.text : [])).join(separator);
}

/** Past the limits, the text parts become one. Images stay. */
export function withinLimits(result: ToolResult, limits: OutputLimits | undefined): ToolResult {
  const { output = [], diagnostics = [] } = result;
  const { text, remark } = new BoundedText(limits).add(textOf(output, "")).read();
  if (!remark) return result;
  const images = output.filter((part) => part.type !== "text");
  return { ...result, output: [{ type: "text", text }, ...images], diagnostics: [...diagnostics, remark] };
}
