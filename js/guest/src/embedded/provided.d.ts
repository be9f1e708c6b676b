/** provided.mjs, as the build completes it. Names are joined by spaces, which loads faster than arrays do. */
declare module "pier:provided" {
  export interface Builtin {
    /** Each chunk with the names that it exports. */
    parts: [chunk: string, names: string][];
    lacks: string;
    /** The chunk whose default export is the module, or makes it for a realm if it is `owned`. */
    whole?: string;
    /** The other module, and its member, that this one is. */
    member?: [module: string, name: string];
    /** A member that is a module too, as `promises` is `fs/promises`. */
    submodule?: string;
    /** Whether its functions depend on which extension calls them. */
    owned?: boolean;
  }

  /** Each is the JSON of a `Builtin`. */
  export const modules: Record<string, string>;
  export const globals: [chunk: string, names: string][];
  export const lackingMembers: Record<"process" | "Intl" | "crypto.subtle" | "performance", string>;
}
