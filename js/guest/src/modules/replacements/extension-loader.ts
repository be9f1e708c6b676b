import { unsupported } from "../../runtime/errors.ts";

/** Pi's resource loader reports this among its errors, and goes on. Factories that it is given directly do run. */
export async function loadExtensionModule(path: string): Promise<never> {
  throw unsupported(`loading ${path} into a session that an extension made`);
}
