// Pi's terminal front end cannot run here. Extensions wrap its methods, and check first that they exist.

import { interactiveMethods } from "pier:pi-facts";
import { unsupported, unsupportedMethods } from "../../runtime/errors.ts";

function standIn() {
  function InteractiveMode(): never {
    throw unsupported("Pi's InteractiveMode");
  }
  Object.assign(InteractiveMode.prototype, unsupportedMethods("Pi's InteractiveMode", interactiveMethods));
  return InteractiveMode;
}

export const InteractiveMode = standIn();
