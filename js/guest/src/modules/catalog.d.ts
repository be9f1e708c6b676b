/** What the build makes of `table.mjs`. */
declare module "pier:catalog" {
  /** Names between spaces, as in `" a b "`: one string loads much faster than hundreds. */
  type Names = string;

  export interface CatalogModule {
    /** Everything that the module exports in Pi. */
    names: Names;
    chunks: [chunk: string, names: Names][];
    namespaces: Record<string, string>;
  }

  export const specifiers: Record<string, string>;
  export const modules: Record<string, CatalogModule>;
}
