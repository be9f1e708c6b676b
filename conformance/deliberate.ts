// Every way in which Pier differs from Pi on purpose. docs/conformance.md is generated from this list.

import type { Difference } from "./src/compare/differences.ts";

export interface Deliberate {
  title: string;
  reason: string;
  /** Without this list, it holds for any extension. */
  extensions?: string[];
  covers(difference: Difference): boolean;
}

export const DELIBERATE: Deliberate[] = [];
