// Prints seeded schemas and values, one case a line, each with what Pi's validateToolArguments makes of it.
import { validateToolArguments } from "@earendil-works/pi-ai/utils/validation";
import { Type } from "typebox";

let state = Number(process.argv[2]);
const schemaCount = Number(process.argv[3]);

function random() {
  state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
  return state / 2 ** 32;
}
const chance = (probability) => random() < probability;
const pick = (list) => list[Math.floor(random() * list.length)];
const some = (list, probability = 0.5) => list.filter(() => chance(probability));
const times = (min, max, make) => Array.from({ length: min + Math.floor(random() * (max - min + 1)) }, make);
const options = (all, probability = 0.2) => Object.fromEntries(some(Object.entries(all), probability));
const fields = (make) => Object.fromEntries(some(NAMES).map((name) => [name, make()]));

const NAMES = ["a", "b", "kind", "x_1", "long name"];
const LITERALS = ["a", "b", "1", "true", "null", "", 0, 1, 2.5, true, false];
const SCALARS = [
  ...LITERALS,
  ...[null, null, null, -1, 3, 7, 0.3, 1e21, 1.5e-7, -2.7, "0", "42", " 7 ", "3.5", "-3.9", "1e3", "0x1f", "0b2"],
  ...["12n", ".5", "5.", "+1", " ", "TRUE", "False", "false", "undefined", "NULL", "Infinity", "nan", "abc", "é😀"],
];
const TYPES = ["string", "number", "integer", "boolean", "null", "array", "object"];
const stringRules = () => options({ minLength: 2, maxLength: 3, pattern: pick(["^[a-z]+$", "\\d", "^(?!a).$"]) });
const numberRules = () =>
  options({ minimum: 1, maximum: 5, exclusiveMinimum: 0, exclusiveMaximum: 3.5, multipleOf: pick([2, 0.1]) }, 0.12);
const arrayRules = () => options({ minItems: 1, maxItems: 2, uniqueItems: true });

function typeboxObject(depth, fixed = {}) {
  const properties = fields(() => (chance(0.5) ? Type.Optional(typebox(depth)) : typebox(depth)));
  return Type.Object({ ...properties, ...fixed }, options({ additionalProperties: false }));
}

function typebox(depth) {
  const child = () => typebox(depth - 1);
  const leaves = [
    () => Type.String(stringRules()),
    () => Type.Number(numberRules()),
    () => Type.Integer(numberRules()),
    () => pick([Type.Boolean(), Type.Boolean(), Type.Null(), Type.Unknown(), Type.Never()]),
    () => Type.Union(times(1, 3, () => Type.Literal(pick(LITERALS)))),
    () => Type.Enum(["a", "b", ...some([0, 1, "1"])]),
  ];
  const branches = [
    () => typeboxObject(depth - 1),
    () => Type.Array(child(), arrayRules()),
    () => Type.Tuple(times(1, 2, child)),
    () => Type.Record(Type.String(), child()),
    () => Type.Union(times(2, 3, child)),
    () => Type.Union(["a", "b"].map((kind) => typeboxObject(depth - 1, { kind: Type.Literal(kind) }))),
    () => Type.Intersect(times(2, 2, () => typeboxObject(depth - 1))),
    () => Type.Cyclic({ Tree: Type.Object({ a: Type.Integer(), b: Type.Optional(Type.Ref("Tree")) }) }, "Tree"),
  ];
  return pick(depth > 0 && chance(0.7) ? branches : leaves)();
}

// A reference appears only where the value gets smaller, since Pi overflows its stack on any other circle.
function plain(depth, mayRefer) {
  const here = () => plain(depth - 1, mayRefer);
  const below = () => plain(depth - 1, true);
  const leaves = [
    () => ({ type: pick(TYPES), ...stringRules(), ...numberRules() }),
    () => ({ type: times(1, 3, () => pick(TYPES)), ...numberRules() }),
    () => ({ enum: [...some([...LITERALS, null, [1], { a: 1 }], 0.3), "z"], ...options({ type: pick(TYPES) }) }),
    () => ({ const: pick([...LITERALS, null, [1]]) }),
    () => pick([true, false, {}, { required: ["a"] }, { enum: times(25, 25, (_, index) => index) }]),
    () => (mayRefer ? { $ref: pick(["#", "#/$defs/one", "#/$defs/one", "#two", "#/$defs/none", "other.json"]) } : {}),
  ];
  const object = () => ({
    ...options({ type: "object" }, 0.8),
    properties: fields(below),
    required: some(NAMES, 0.15),
    ...options({ additionalProperties: chance(0.5) && below(), patternProperties: { "^x_": below() } }),
    ...options({ minProperties: 2, maxProperties: 2, propertyNames: { maxLength: 3 } }, 0.05),
    ...options({ dependentRequired: { a: ["b"] }, dependentSchemas: { b: { required: ["kind"] } } }, 0.05),
  });
  const array = () => ({
    ...options({ type: "array" }, 0.8),
    ...pick([
      () => ({ items: below() }),
      () => ({ prefixItems: times(1, 2, below), ...options({ items: below() }, 0.5) }),
      () => ({ items: times(1, 2, below), ...options({ additionalItems: below() }, 0.5) }),
      () => ({ contains: below(), ...options({ minContains: pick([0, 2]), maxContains: pick([1, 2]) }, 0.4) }),
    ])(),
    ...arrayRules(),
  });
  const combined = () => ({ [pick(["anyOf", "oneOf", "allOf"])]: times(1, 3, here) });
  const branches = [
    object,
    object,
    array,
    combined,
    combined,
    () => ({ ...object(), ...combined() }),
    () => ({ ...object(), anyOf: [object(), object()], unevaluatedProperties: chance(0.3) && below() }),
    () => ({ ...array(), unevaluatedItems: chance(0.3) && below() }),
    () => ({ not: here() }),
    () => Object.fromEntries(["if", ...some(["then", "else"], 0.8)].map((keyword) => [keyword, here()])),
  ];
  return pick(depth > 0 && chance(0.8) ? branches : leaves)();
}

function plainRoot() {
  const $defs = { one: plain(2, false), two: { $anchor: "two", type: "integer" } };
  return { type: "object", properties: fields(() => plain(2, true)), ...plain(chance(0.2) ? 2 : 0, false), $defs };
}

// Mostly follows the schema's outline, so that cases get past the top level.
function value(schema, root, depth) {
  if (depth === 0 || typeof schema !== "object" || chance(0.12)) {
    return chance(0.85) ? pick(SCALARS) : pick([[], [1], ["1", 1], { a: 1 }, { a: null, kind: "a" }]);
  }
  const inner = (child) => value(child, root, depth - 1);
  const parts = schema.anyOf ?? schema.oneOf ?? schema.allOf;
  if (schema.$ref) return inner(schema.$defs?.Tree ?? (schema.$ref === "#" ? root : (root.$defs?.one ?? schema)));
  if (parts && (!schema.properties || chance(0.5))) return inner(pick(parts));
  if (schema.properties || schema.patternProperties) {
    const known = (name) => schema.properties?.[name] ?? Object.values(schema.patternProperties ?? {})[0];
    const names = NAMES.filter((name) => chance(known(name) === undefined ? 0.1 : 0.85));
    return Object.fromEntries(names.map((name) => [name, inner(known(name))]));
  }
  const items = schema.prefixItems ?? schema.items ?? schema.contains;
  if (items) return times(0, 3, (_, index) => inner(Array.isArray(items) ? items[index] : items));
  const fitting = schema.const ?? pick(schema.enum ?? [1, 2, 12, true, false, "ab"]);
  return pick([fitting, String(fitting), String(fitting), pick(SCALARS), pick(SCALARS)]);
}

function print(parameters, args) {
  let outcome;
  try {
    outcome = { value: validateToolArguments({ name: "probe", parameters }, { name: "probe", arguments: args }) };
  } catch (error) {
    outcome = { error: error.message };
  }
  console.log(JSON.stringify({ schema: parameters, arguments: args, outcome }));
}

for (let index = 0; index < schemaCount; index++) {
  const schema = JSON.parse(
    JSON.stringify(pick([plainRoot, () => ({ ...plain(2, false) }), () => typeboxObject(1), () => typebox(3)])()),
  );
  for (let round = 0; round < 4; round++) print(schema, value(schema, schema, 7));
}

const FORMATS = [
  ...["date", "date-time", "time", "duration", "email", "idn-email", "hostname", "ipv4", "ipv6"],
  ...["uri", "uri-reference", "iri", "iri-reference", "uri-template", "url", "uuid", "regex", "json-pointer"],
  ...["relative-json-pointer", "json-pointer-uri-fragment", "unheard-of"],
];
const PATTERNS = [
  ...["^\\w+$", "^\\d+$", "^\\S+$", "^[\\w-.]+$", "^[^]*$", "\\p{L}", "^.{2,4096}$", "(.)\\1", "(?<!a)b", "^\\/"],
  ...["\\bcom\\b", "^[a-z\\_\\-]+$", "^(?=.*\\d)(?=.*[A-Z]).+$", "^[[a-z]", "\\u00e9", "^(?<year>\\d{4})", "{name}"],
];
const TEXTS = [
  ...["", "word", "two words", "é", "٣", "2024-02-29", "2023-02-29", "2024-2-9", "2024-01-31T10:00:00Z", "10:00:00"],
  ...["2024-01-31t10:00:00.5+05:30", "2024-01-31T10:00:00", "23:59:60Z", "12:59:60Z", "24:00:00Z", "15:59:60-08:00"],
  ...["P1Y2M", "P1Y2D", "PT5M", "P2W", "P1DT", "P", "a.b+c@example.com", "a@b@c", "é@example.com", "example.com"],
  ...["-a.example", "bücher.example", "192.168.0.1", "192.168.0.256", "::1", "1::2::3", "urn:isbn:1", "/a/~0b", "/a~"],
  ...["https://example.com/a?b=c#d", "https://example.com/a b", "https://example.com/é", "/a/{name}", "/a/{name"],
  ...["123e4567-e89b-12d3-a456-426614174000", "123e4567e89b12d3a456426614174000", "(a", "0#", "1/a", "01", "#/a%20b"],
];
for (const text of TEXTS) {
  for (const format of FORMATS) print({ type: "string", format }, text);
  for (const pattern of PATTERNS) print({ type: "string", pattern }, text);
}
// Pi lets punctuation through in this format, and Pier does not.
for (const text of ["", "example.com", "bücher.example", "-a.example"]) print({ format: "idn-hostname" }, text);
