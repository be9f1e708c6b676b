import { Interface as CallbackInterface } from "./readline.ts";

export class Interface extends CallbackInterface {
  override question(query: string): Promise<string> {
    return new Promise((resolve) => super.question(query, resolve));
  }
}

export const createInterface = (...args: ConstructorParameters<typeof Interface>) => new Interface(...args);
