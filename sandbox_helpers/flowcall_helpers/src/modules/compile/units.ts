/** Each file of a function with modules, read, and what its imports lead to. */
import { parse } from "acorn";
import { load } from "kernel";
import { findModule, namesAModule } from "../../shared/module_names";
import { topLevelConstant } from "./bindings";
import type { Rewritten } from "./edits";
import { asJavaScript, isTypeScript, type Language, located } from "./file";
import { literalText } from "./literals";
import { type Parsed, parseModule, parseSource } from "./parse";
import type { Target, Written } from "./program";
import { readSurface, type Surface, type Taken } from "./surface";

export interface Unit {
  name: string;
  /** As errors name it. A source that is written in its definition has none. */
  file: string | undefined;
  language: Language;
  input: Rewritten;
  parsed: Parsed;
  surface: Surface;
}

/** Where an exported name is declared. Without `local`, only running the target tells. */
export interface Origin {
  target: Target;
  local?: string | null;
  name: string | null;
}

const INLINE_NAME = "function.js";

export class Units {
  readonly all: Unit[];
  private readonly indexes: Map<string, number>;
  private readonly targets = new Map<string, Target>();
  private readonly packages: Written["packages"];

  constructor(
    { source, language, sourceName, packages }: Written,
    modules: Record<string, string>,
  ) {
    this.packages = packages;
    this.all = [
      read(sourceName, source, language, parseSource),
      ...Object.entries(modules).map(([name, text]) =>
        name.endsWith(".json")
          ? read(name, jsonAsCode(name, text), "javascript", parseModule)
          : read(name, text, /\.[cm]?ts$/.test(name) ? "typescript" : "javascript", parseModule),
      ),
    ];
    this.indexes = new Map(this.all.map(({ name }, index) => [name, index]));
    // A body has no exports, and running it is the call itself.
    if (this.all[0].parsed.form === "body") this.indexes.delete(this.all[0].name);
  }

  target(importer: Unit, specifier: string): Target {
    const key = `${importer.name}\n${specifier}`;
    let target = this.targets.get(key);
    if (target === undefined) {
      const name = findModule(specifier, importer.name, (one) => this.indexes.has(one));
      target = name === undefined ? specifier : (this.indexes.get(name) as number);
      this.targets.set(key, target);
    }
    return target;
  }

  whyMissing(importer: Unit, specifier: string): string | undefined {
    const { imports = {}, requires = [] } = this.packages ?? {};
    if (typeof this.target(importer, specifier) === "number") return undefined;
    const isBundled = Object.hasOwn(imports, specifier) || requires.includes(specifier);
    if (isBundled && !namesAModule(specifier)) return undefined;
    return load<typeof import("../require")>("require").whyMissing(specifier);
  }

  /** Undefined if there is no such export, or if two `export *` give different ones. */
  origin(importer: Unit, { from, name }: Taken): Origin | undefined {
    return this.exported(this.target(importer, from), name, new Set());
  }

  /** The text that an imported name stands for, if it is a constant where it is declared. */
  constantText(importer: Unit, local: string): string | undefined {
    const taken = importer.surface.imports.get(local);
    const origin = taken && this.origin(importer, taken);
    if (!origin?.local) return undefined;
    const value = topLevelConstant(this.all[origin.target as number].parsed.tree, origin.local);
    return value && literalText(value);
  }

  /** What a module's `export *` statements give it: names, and targets whose names are unknown. */
  starred(unit: Unit): { names: Map<string, Origin>; spreads: Target[] } {
    const index = this.all.indexOf(unit);
    const names = new Map<string, Origin>();
    const spreads: Target[] = [];
    const givers = new Map<string, Target>();
    const reached = new Set<Target>([index]);
    for (const target of reached) {
      const module = this.module(target);
      if (!module) spreads.push(target);
      for (const from of module?.surface.stars ?? [])
        reached.add(this.target(module as Unit, from));
      for (const name of module?.surface.exports.keys() ?? []) {
        // Only a name that two modules give needs the search from the top.
        givers.set(name, givers.has(name) ? index : target);
      }
    }
    for (const [name, giver] of givers) {
      const isStarred = name !== "default" && !unit.surface.exports.has(name);
      const origin = isStarred && this.exported(giver, name, new Set());
      if (origin) names.set(name, origin);
    }
    return { names, spreads };
  }

  /** Whether it imports itself by some way, so that its code may run before its imports have. */
  isInCycle(unit: Unit): boolean {
    const reached = new Set([unit]);
    for (const one of reached) {
      for (const specifier of [...one.surface.needs.keys(), ...one.surface.requires]) {
        const target = this.target(one, specifier);
        if (typeof target === "string") continue;
        if (this.all[target] === unit) return true;
        reached.add(this.all[target]);
      }
    }
    return false;
  }

  private module(target: Target): Unit | undefined {
    const unit = typeof target === "number" ? this.all[target] : undefined;
    return unit?.parsed.form === "module" ? unit : undefined;
  }

  private exported(target: Target, name: string | null, seen: Set<string>): Origin | undefined {
    const unit = this.module(target);
    if (name === null) return { target, local: null, name };
    if (!unit) {
      const imports = this.packages?.imports ?? {};
      const bundled = Object.hasOwn(imports, target) ? imports[target] : null;
      return bundled && !bundled.includes(name) ? undefined : { target, name };
    }
    if (seen.has(`${target} ${name}`)) return undefined;
    seen.add(`${target} ${name}`);
    const own = unit.surface.exports.get(name);
    if (typeof own === "string") return { target, local: own, name };
    if (own) return this.exported(this.target(unit, own.from), own.name, seen);
    if (name === "default") return undefined;
    const found = unit.surface.stars.flatMap(
      (from) => this.exported(this.target(unit, from), name, seen) ?? [],
    );
    const [first, ...others] = found.filter(({ local }) => local !== undefined);
    if (!first) return found[0] && { target, name };
    const agree = others.every((one) => one.target === first.target && one.local === first.local);
    return agree ? first : undefined;
  }
}

function read(
  file: string | undefined,
  text: string,
  language: Language,
  parseAs: (code: string, name: string) => Parsed,
): Unit {
  const name = file ?? INLINE_NAME;
  let input: Rewritten | undefined;
  try {
    input = asJavaScript(text, language);
    const parsed = parseAs(input.code, name);
    return { name, file, language, input, parsed, surface: readSurface(parsed.tree, input.code) };
  } catch (error) {
    const mistake = input ? located(error as Error, input) : (error as Error);
    if (language === "javascript" && isTypeScript(text)) {
      const remedy = file ? "name the file .ts" : "set `language: typescript`";
      mistake.message += ` This looks like TypeScript: ${remedy}.`;
    }
    throw Object.assign(mistake, { file });
  }
}

function jsonAsCode(file: string, code: string): string {
  try {
    return `module.exports=__file.parse(${JSON.stringify(JSON.stringify(JSON.parse(code)))})`;
  } catch (error) {
    const [reason] = (error as Error).message.split(/ in JSON at| at position|, (?:\.\.\.)?"/);
    const pos = Number(/at position (\d+)/.exec(`${error}`)?.[1] ?? faultAsJavaScript(code));
    const mistake = { message: `This is not JSON. ${reason}`, pos };
    throw Object.assign(located(mistake, { code, columns: {} }), { file });
  }
}

/** V8 gives no position for an unexpected token. */
function faultAsJavaScript(code: string): number {
  try {
    parse(`(${code})`, { ecmaVersion: "latest" });
    return Math.max(code.search(/,\s*\]/), 0);
  } catch (error) {
    return Math.min(Math.max((error as { pos: number }).pos - 1, 0), code.length);
  }
}
