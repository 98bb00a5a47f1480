/**
 * Compiles a source and its modules into one script, for modules/linker to run.
 *
 * Each file becomes a function, whose own code is all on the line before the file's first. A module
 * is a generator: its first step hands out its exports, and its second runs it.
 */
import { isReassigned } from "./bindings";
import { checkTree } from "./checks";
import { applyEdits, chain } from "./edits";
import { located, MOST_DOUBTS, placed, placer } from "./file";
import { firstLibraries } from "./first_libraries";
import { quote } from "./linking";
import { markingEdits } from "./marks";
import { SourceMistake } from "./problem";
import type { Compiled, LinkedFile, Written } from "./program";
import type { Taken } from "./surface";
import { type Origin, type Unit, Units } from "./units";

export function compileWithModules(written: Written, modules: Record<string, string>): Compiled {
  const units = new Units(written, modules);
  const files: LinkedFile[] = [];
  const program: Compiled = {
    form: "linked",
    code: "[",
    events: [],
    doubts: [],
    expectations: [],
    // The packages' bundle is evaluated before any library loads, and may change a built-in.
    firstLibraries: written.packages ? [] : firstLibraries(units.all[0].parsed.tree),
    files,
  };
  const addresses = new Map<string, string>();
  let lines = 0;
  for (const unit of units.all) {
    const { file, input, parsed, surface } = unit;
    const isSource = unit === units.all[0];
    const place = placer(input);
    try {
      const found = checkTree(parsed, input.code, {
        isSource,
        whyMissing: (specifier) => units.whyMissing(unit, specifier),
        importedText: (name) => units.constantText(unit, name),
      });
      for (const [address, offset] of found.addresses) {
        const earlier = addresses.get(address);
        const message = `The address "${address}" is already used in ${earlier}.`;
        if (earlier) throw new SourceMistake(message, offset);
        addresses.set(address, `line ${place(offset).line} of ${file ?? "the source"}`);
      }
      for (const { name, offset } of found.events) {
        program.events.push({ name, file, line: place(offset).line });
      }
      program.doubts.push(...placed(found.doubts, input, file));
      program.expectations.push(...placed(found.expectations, input, file));
      const after = lines + 1;
      const marks = written.traced ? markingEdits(input.code, parsed, after, isSource) : [];
      const output = applyEdits(input.code, [...marks, ...surface.edits, ...parsed.edits]);
      const { head, ...links } = link(unit, units);
      const needs: LinkedFile["needs"] = Array.from(surface.needs, ([specifier, offset]) => {
        const { line, column } = place(offset);
        return [units.target(unit, specifier), line, column];
      });
      const columns = chain(input.columns, output.columns);
      files.push({ name: unit.name, after, columns, needs, ...links });
      program.code += `${head}\n${output.code}\n}},\n`;
      lines = after + place(input.code.length).line + 1;
    } catch (error) {
      throw Object.assign(located(error as Error, input), { file });
    }
  }
  program.code += "]";
  program.addresses = [...addresses.keys()];
  program.expectations.splice(MOST_DOUBTS);
  // Errors go first, so that cutting a long list never loses them.
  program.doubts = program.doubts
    .sort((a, b) => Number(b.severity === "error") - Number(a.severity === "error"))
    .slice(0, MOST_DOUBTS);
  return program;
}

type Links = Pick<LinkedFile, "kind" | "live" | "forwards" | "spreads"> & { head: string };

function link(unit: Unit, units: Units): Links {
  const { parsed, surface } = unit;
  const live: Links["live"] = [];
  const forwards: Links["forwards"] = [];
  const inCycle = surface.imports.size > 0 && units.isInCycle(unit);
  let constants = "";
  for (const [local, taken] of surface.imports) {
    const origin = findOrigin(unit, taken, units, surface.used.has(local));
    if (!origin) continue;
    const { target, name } = origin;
    const changes =
      origin.local && isReassigned(units.all[target as number].parsed.tree, origin.local);
    // Any other is a plain constant, which costs nothing to read.
    if (inCycle || changes) live.push([local, target, name]);
    else constants += `const ${local}=__file.read(${literal(target)},${literal(name)});`;
  }
  let getters = "";
  for (const [exported, value] of surface.exports) {
    const origin = typeof value !== "string" && findOrigin(unit, value, units, false);
    if (origin) forwards.push([exported, origin.target, origin.name]);
    else if (typeof value === "string") getters += `[${quote(exported)},()=>${value}],`;
  }
  const { names, spreads } = units.starred(unit);
  for (const [name, origin] of names) forwards.push([name, origin.target, origin.name]);

  const isStrict = parsed.tree.body.some((n) => "directive" in n && n.directive === "use strict");
  const strict = isStrict || parsed.form === "module" ? '"use strict";' : "";
  const inputs = parsed.form === "body" ? ",{parameters,context,staticParameters,call}" : "";
  const outer = `(__file,require${inputs})=>{${live.length > 0 ? "with(__file.live)" : ""}return `;
  const links = { live, forwards, spreads: parsed.form === "module" ? spreads : [] };
  if (parsed.form === "body") {
    return { ...links, kind: "body", head: `${outer}async function(){${strict}${constants}` };
  }
  if (parsed.form === "commonjs") {
    return { ...links, kind: "commonjs", head: `${outer}function(module,exports){${strict}` };
  }
  const start = `function*(){${strict}__file.offer([${getters}]);yield;${constants}`;
  return surface.awaits
    ? { ...links, kind: "awaiting", head: `${outer}async ${start}` }
    : { ...links, kind: "module", head: `${outer}${start}` };
}

/** TypeScript may pass on a name that is only a type, and so is exported by nothing that runs. */
function findOrigin(unit: Unit, taken: Taken, units: Units, isRead: boolean): Origin | undefined {
  const origin = units.origin(unit, taken);
  if (origin || (unit.language === "typescript" && !isRead)) return origin;
  const what = taken.name === "default" ? "default export" : `export named "${taken.name}"`;
  const message =
    typeof units.target(unit, taken.from) === "number"
      ? `"${taken.from}" has no ${what}.`
      : `"${taken.from}" has no ${what}, or none was bundled. A function holds only what it ` +
        "imported when its folder was deployed.";
  throw new SourceMistake(message, taken.offset);
}

function literal(value: string | number | null): string {
  return typeof value === "string" ? quote(value) : `${value}`;
}
