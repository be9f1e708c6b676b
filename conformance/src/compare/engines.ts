// The errors that the language itself raises, as V8 and as QuickJS word them.

/** An expression, as V8 quotes it. */
const CODE = String.raw`(?:\(intermediate value\)|[\w$.?]|\(\.\.\.\)|\[[^\]]*\])+`;

/** Each is a pattern for V8's words, and what QuickJS says instead. */
const WORDINGS: [pattern: string, quickJs: string][] = [
  [String.raw`Cannot read properties of (\w+) \(reading ('.*?')\)`, "cannot read property $2 of $1"],
  [String.raw`Cannot set properties of (\w+) \(setting ('.*?')\)`, "cannot set property $2 of $1"],
  [String.raw`Cannot set property \S+ of \S+ which has only a getter`, "no setter for property"],
  ["Cannot assign to read only property ('.*?') of object '.*?'", "$1 is read-only"],
  [String.raw`Cannot destructure property '.*?' of '.*?' as it is \w+\.`, "Cannot convert undefined or null to object"],
  [String.raw`Cannot use 'in' operator to search for '.*?' in \w+`, "invalid 'in' operand"],
  [`${CODE} is not a (?:function|constructor)`, "not a function"],
  [`${CODE} is not iterable`, "value is not iterable"],
  ["Invalid time value", "Date value is NaN"],
  [String.raw`Invalid count value: \S+`, "invalid repeat count"],
  [String.raw`Unexpected token '.', "(\w+|.).*?"(?:\.\.\.)? is not valid JSON`, "unexpected token: '$1'"],
  ['"(undefined)" is not valid JSON', "unexpected token: '$1'"],
  [String.raw`Unexpected non-whitespace character after JSON at position \d+ \(.*?\)`, "unexpected data at the end"],
];

/** Whether the texts differ only in how the engines word the same errors. */
export function isSameError(inV8: string, inQuickJs: string): boolean {
  const translated = WORDINGS.reduce((text, [pattern, words]) => text.replace(new RegExp(pattern, "gs"), words), inV8);
  return translated === inQuickJs.replace(/cannot read property 'Symbol\.iterator' of \w+/g, "value is not iterable");
}
