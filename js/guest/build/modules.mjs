// Bundles the modules that Pi's loader supplies, as src/modules/table.mjs describes them.

import { common, entries, nodeOnly } from "../src/modules/table.mjs";
import { installed, jsonModule, source, writeOutput } from "./chunks.mjs";
import { manifest } from "./embedded.mjs";
import { writeFacts } from "./facts.mjs";
import { Emitter } from "./modules/emit.mjs";
import { Graph } from "./modules/graph.mjs";

/** Writes the chunks and `supplied.json`, and gives the plugin that supplies `pier:catalog`. */
export async function bundleModules() {
  writeFacts();
  const graph = await Graph.create();
  for (const [file, names] of Object.entries(common)) graph.reachFirst(installed(file), names);
  const modules = Object.entries(entries).map(([specifier, file]) => [specifier, graph.supply(installed(file))]);
  const internals = ["pier:pi-internals", graph.supply(source("modules/internals.ts"))];
  const emitter = new Emitter(graph);
  await emitter.write();

  const needsNode = usersOf(graph, isNodeOnly);
  const forNode = ({ uses }) => [...uses.keys()].filter((name) => needsNode.has(uses.get(name)));
  writeOutput("supplied.json", JSON.stringify(mapValues(modules, forNode)));
  const chunks = mapValues([...modules, internals], (namespace) => emitter.idOf(namespace));
  return jsonModule("pier:catalog", { chunks });
}

function isNodeOnly({ kind, origin, name }) {
  if (kind !== "builtin") return nodeOnly.includes(name);
  const provided = manifest.modules[origin.slice("node:".length)];
  return !provided || provided.lacks.includes(name);
}

/** The bindings that pass `test`, and those that use them, however indirectly. */
function usersOf(graph, test) {
  const users = new Map(graph.reached.map((binding) => [binding, []]));
  for (const binding of graph.reached) for (const used of binding.uses.values()) users.get(used).push(binding);
  const found = new Set(graph.reached.filter(test));
  for (const binding of found) for (const user of users.get(binding)) found.add(user);
  return found;
}

function mapValues(pairs, map) {
  return Object.fromEntries(pairs.map(([key, value]) => [key, map(value)]));
}
