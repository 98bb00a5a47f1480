/** A dialogue as a table of named steps. It is plain control flow, so the host knows nothing of it. */

type Nodes = Record<string, (arg?: unknown) => unknown>;

/** An Error, for the author's line and because `returnTo` unwinds by being thrown. */
class Jump extends Error {
  constructor(
    readonly helper: "goto" | "returnTo",
    readonly target: string,
    readonly arg: unknown,
  ) {
    super(`${helper}("${target}") is leaving this node.`);
    this.name = "Jump";
  }

  refuse(why: string): Error {
    const error = new Error(`${this.helper}("${this.target}"): ${why}`);
    error.stack = `${this.stack}`.replace(`${this}`, () => `${error}`);
    return error;
  }

  toJSON(): never {
    throw this.refuse("only a node of nodes(...) can return this.");
  }
}

interface Table {
  nodes: Nodes;
  /** A `returnTo` on its way here. It is followed even if a `catch` swallows the throw. */
  arriving?: Jump;
}

const running: Table[] = [];
let lastJump: Jump | undefined;

const jump = (helper: Jump["helper"]) => (name: string, arg?: unknown) => {
  if (typeof name !== "string") throw new TypeError(`${helper} takes the name of a node.`);
  lastJump = new Jump(helper, name, arg);
  return lastJump;
};

export const goto = jump("goto");
export const returnTo = jump("returnTo");

function has({ nodes }: Table, name: string): boolean {
  return Object.hasOwn(nodes, name) && typeof nodes[name] === "function";
}

function missing({ nodes }: Table, name: string): string {
  return `there is no node "${name}" in this table. It has ${Object.keys(nodes).join(", ")}.`;
}

async function visit(table: Table, name: string, arg: unknown): Promise<unknown> {
  lastJump = undefined;
  let ended: unknown;
  try {
    ended = await table.nodes[name](arg);
  } catch (error) {
    if (error !== table.arriving || !error) throw error;
  }
  const forgotten = lastJump as Jump | undefined;
  lastJump = undefined;
  if (ended === undefined && forgotten) throw forgotten.refuse("write `return` before it.");
  return ended;
}

export async function nodes(nodes: Nodes, start: string, first?: unknown): Promise<unknown> {
  if (typeof nodes !== "object" || nodes === null || typeof start !== "string") {
    throw new TypeError('nodes takes a table and where to start: nodes({ ask() { … } }, "ask").');
  }
  const table: Table = { nodes };
  if (!has(table, start)) throw new TypeError(`nodes: ${missing(table, start)}`);
  const enclosing = [...running];
  running.push(table);
  try {
    for (let name = start, arg = first; ; ) {
      const ended = await visit(table, name, arg);
      const passing = enclosing.find(({ arriving }) => arriving);
      if (passing) throw passing.arriving;
      const next = table.arriving ?? ended;
      if (!(next instanceof Jump)) return next;
      if (next.helper === "returnTo" && next !== table.arriving) {
        const owner = enclosing.findLast((one) => has(one, next.target));
        if (!owner) throw next.refuse("no enclosing table has that node.");
        owner.arriving = next;
        throw next;
      }
      if (!has(table, next.target)) throw next.refuse(missing(table, next.target));
      table.arriving = undefined;
      [name, arg] = [next.target, next.arg];
    }
  } finally {
    running.splice(running.indexOf(table), 1);
  }
}
