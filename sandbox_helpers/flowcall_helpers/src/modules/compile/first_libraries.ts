/**
 * Finds the libraries that a source loads before any code of its own has run.
 * No built-in can have changed by then, so a preloaded one needs no check: see preloading.ts.
 */
import type { AnyNode, Pattern, Program } from "acorn";
import { load } from "kernel";
import { findBinding } from "./bindings";
import { dottedName, literalText } from "./literals";

export function firstLibraries(tree: Program): string[] {
  // Imports run first, wherever they stand.
  const isHoisted = (node: AnyNode) => "source" in node && node.source;
  const rest = tree.body.filter((node) => !isHoisted(node) && !("directive" in node));
  const found = new Set<string>();
  for (const name of [...tree.body.filter(isHoisted), ...rest].flatMap(loadedBy)) {
    if (!name || load<typeof import("../require")>("require").whyMissing(name)) break;
    found.add(name);
  }
  return found.size > 0 && !findBinding("require", [tree]) ? [...found] : [];
}

/** What each part of a statement loads. Undefined stands for a part that does anything else. */
function loadedBy(statement: AnyNode): (string | undefined)[] {
  if (statement.type === "ImportDeclaration") return [literalText(statement.source)];
  if (statement.type !== "VariableDeclaration") return [undefined];
  return statement.declarations.map(({ id, init }) => {
    const isRequire = init?.type === "CallExpression" && dottedName(init.callee) === "require";
    const isPlain = isRequire && init.arguments.length === 1 && onlyNames(id);
    return isPlain ? literalText(init.arguments[0]) : undefined;
  });
}

/** A default value or a computed key would run code. */
function onlyNames(pattern: Pattern): boolean {
  if (pattern.type !== "ObjectPattern") return pattern.type === "Identifier";
  return pattern.properties.every(
    (one) => one.type === "Property" && !one.computed && onlyNames(one.value),
  );
}
