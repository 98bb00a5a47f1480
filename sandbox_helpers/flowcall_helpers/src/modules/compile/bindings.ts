/** Finds what a name refers to, so that an author's own `reply` is not taken for the helper. */
import type { AnyNode, Pattern, Program } from "acorn";
import { ancestor } from "acorn-walk";

export interface Binding {
  /** The node in whose scope the name is declared. */
  owner: AnyNode;
  /** The value of a plain `const name = value`. */
  constant?: AnyNode;
}

type Declared = Map<string, AnyNode | undefined>;

const cache = new WeakMap<AnyNode, Declared>();

/** `path` leads from the program to the use. Undefined means that the name is a global. */
export function findBinding(name: string, path: AnyNode[]): Binding | undefined {
  const owner = path.findLast((node) => declaredIn(node).has(name));
  return owner && { owner, constant: declaredIn(owner).get(name) };
}

/** The value of a top-level `const`, or of a `var` that is set once, as a bundler writes one. */
export function topLevelConstant(tree: Program, name: string): AnyNode | undefined {
  const constant = declaredIn(tree).get(name);
  if (constant) return constant;
  const found = writesIn(tree).get(name);
  return found?.isVar && found.values.length === 1 ? found.values[0] : undefined;
}

/** Whether a top-level name is given a value anywhere but in its declaration. */
export function isReassigned(tree: Program, name: string): boolean {
  return !declaredIn(tree).get(name) && Boolean(writesIn(tree).get(name)?.isAssigned);
}

interface Writes {
  isVar: boolean;
  isAssigned: boolean;
  /** Undefined for a value that is not written out. */
  values: (AnyNode | undefined)[];
}

const writes = new WeakMap<Program, Map<string, Writes>>();

function writesIn(tree: Program): Map<string, Writes> {
  const known = writes.get(tree);
  if (known) return known;
  const found = new Map<string, Writes>();
  writes.set(tree, found);
  const topLevel = (target: AnyNode, path: AnyNode[]) =>
    namesIn(target as Pattern)
      .filter((name) => declaredIn(tree).has(name) && findBinding(name, path)?.owner === tree)
      .map((name) => {
        if (!found.has(name)) found.set(name, { isVar: false, isAssigned: false, values: [] });
        return found.get(name) as Writes;
      });
  const assign = (target: AnyNode, path: AnyNode[], value?: AnyNode) => {
    const declared = target.type === "VariableDeclaration" ? target.declarations[0].id : target;
    for (const one of topLevel(declared, path)) {
      one.isAssigned = true;
      one.values.push(target.type === "Identifier" ? value : undefined);
    }
  };
  ancestor(tree, {
    AssignmentExpression: ({ left, operator, right }, _, path) =>
      assign(left, path, operator === "=" ? right : undefined),
    UpdateExpression: ({ argument }, _, path) => assign(argument, path),
    ForInStatement: ({ left }, _, path) => assign(left, path),
    ForOfStatement: ({ left }, _, path) => assign(left, path),
    VariableDeclaration({ kind, declarations }, _, path) {
      for (const { id, init } of kind === "var" ? declarations : []) {
        for (const one of topLevel(id, path)) {
          one.isVar = true;
          if (init) one.values.push(id.type === "Identifier" ? init : undefined);
        }
      }
    },
  });
  return found;
}

function declaredIn(node: AnyNode): Declared {
  let declared = cache.get(node);
  if (declared) return declared;
  declared = new Map();
  cache.set(node, declared);
  let patterns: (Pattern | null | undefined)[] = [];
  // Not `push(...)`, since a long list of arguments overflows the stack.
  if ("params" in node) patterns = [node.id, ...node.params, ...hoisted(node.body)];
  else if (node.type === "Program") patterns = hoisted(node);
  else if (node.type === "CatchClause") patterns.push(node.param);
  else if (node.type === "ClassExpression") patterns.push(node.id);
  for (const part of children(node)) {
    const statement = ("declaration" in part && part.declaration) || part;
    if (statement.type === "FunctionDeclaration" || statement.type === "ClassDeclaration") {
      patterns.push(statement.id);
    } else if (statement.type === "ImportDeclaration") {
      patterns.push(...statement.specifiers.map(({ local }) => local));
    } else if (statement.type === "VariableDeclaration") {
      for (const { id, init } of statement.declarations) {
        const isPlain = statement.kind === "const" && id.type === "Identifier";
        if (isPlain) declared.set(id.name, init ?? undefined);
        else patterns.push(id);
      }
    }
  }
  for (const name of patterns.flatMap(namesIn)) declared.set(name, undefined);
  return declared;
}

/** The nodes directly inside one. A `switch` is one scope, whatever its cases. */
function children(node: AnyNode): AnyNode[] {
  if (node.type === "SwitchStatement") return node.cases.flatMap(({ consequent }) => consequent);
  return Object.values(node)
    .flat()
    .filter((value) => typeof value?.type === "string");
}

/** What `var`, and a function in a block, declare for the whole of the function around them. */
function hoisted(node: AnyNode): Pattern[] {
  if (node.type === "FunctionDeclaration") return node.id ? [node.id] : [];
  if (node.type === "VariableDeclaration")
    return node.kind === "var" ? node.declarations.map(({ id }) => id) : [];
  const holdsStatements = /^(Program|CatchClause)$|Statement$/.test(node.type);
  return holdsStatements ? children(node).flatMap(hoisted) : [];
}

export function namesIn(pattern: Pattern | null | undefined): string[] {
  switch (pattern?.type) {
    case "Identifier":
      return [pattern.name];
    case "ArrayPattern":
      return pattern.elements.flatMap(namesIn);
    case "ObjectPattern":
      return pattern.properties.flatMap((one) => namesIn("value" in one ? one.value : one));
    case "AssignmentPattern":
      return namesIn(pattern.left);
    case "RestElement":
      return namesIn(pattern.argument);
    default:
      return [];
  }
}
