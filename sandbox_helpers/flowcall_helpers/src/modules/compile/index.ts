/** Turns an author's source into code that the kernel can run, with every line where it was. */
import { load } from "kernel";
import { checkTree } from "./checks";
import { applyEdits, chain } from "./edits";
import { asJavaScript, isTypeScript, located, placed, placer } from "./file";
import { firstLibraries } from "./first_libraries";
import { compileWithModules } from "./graph";
import { linkingEdits } from "./linking";
import { markingEdits } from "./marks";
import { parseSource } from "./parse";
import type { Compiled, Written } from "./program";

/**
 * Makes source runnable, and if `traced`, marks what it throws and returns. Throws a SyntaxError
 * with the `file`, `line` and `column` of a mistake.
 */
export function compile(written: Written): Compiled {
  if (written.modules) return compileWithModules(written, written.modules);
  const input = asJavaScript(written.source, written.language);
  try {
    const parsed = parseSource(input.code);
    const { events, dynamicImports, addresses, doubts, expectations } = checkTree(
      parsed,
      input.code,
      {
        isSource: true,
        whyMissing: (name) => load<typeof import("../require")>("require").whyMissing(name),
      },
    );
    const marks = written.traced ? markingEdits(input.code, parsed) : [];
    const edits = [...marks, ...linkingEdits(input.code, parsed, dynamicImports), ...parsed.edits];
    const output = applyEdits(input.code, edits);
    const columns = chain(input.columns, output.columns);
    const place = placer(input);
    return {
      form: parsed.form,
      code: output.code,
      events: events.map(({ name, offset }) => ({ name, line: place(offset).line })),
      doubts: placed(doubts, input),
      expectations: placed(expectations, input),
      firstLibraries: firstLibraries(parsed.tree),
      ...(Object.keys(columns).length > 0 && { columns }),
      ...(addresses.size > 0 && { addresses: [...addresses.keys()] }),
    };
  } catch (error) {
    const mistake = located(error as Error, input);
    if (written.language === "javascript" && isTypeScript(input.code)) {
      mistake.message += " This looks like TypeScript: set `language: typescript`.";
    }
    throw mistake;
  }
}
