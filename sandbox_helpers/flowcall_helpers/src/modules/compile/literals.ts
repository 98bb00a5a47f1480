/** Reads what is written out in the source. */
import type { AnyNode, Expression, ObjectExpression } from "acorn";

export function dottedName(node: AnyNode): string {
  if (node.type === "Identifier") return node.name;
  if (node.type !== "MemberExpression") return "?";
  return `${dottedName(node.object)}.${dottedName(node.property)}`;
}

export function property(object: ObjectExpression, name: string): Expression | undefined {
  for (const item of object.properties) {
    if (item.type !== "Property" || item.computed) continue;
    if ((literalText(item.key) ?? dottedName(item.key)) === name) return item.value;
  }
  return undefined;
}

export function literalText(node: AnyNode): string | undefined {
  if (node.type === "Literal" && typeof node.value === "string") return node.value;
  if (node.type !== "TemplateLiteral" || node.expressions.length > 0) return undefined;
  return node.quasis[0].value.cooked ?? undefined;
}
