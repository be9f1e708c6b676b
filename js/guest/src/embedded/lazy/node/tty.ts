/** A guest has no terminal. */
export const isatty = () => false;
