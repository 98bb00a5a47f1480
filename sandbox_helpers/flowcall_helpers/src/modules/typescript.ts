/** Takes the types out of TypeScript. Apart from `compile`, so that JavaScript never pays for it. */
import { decode } from "@jridgewell/sourcemap-codec";
import { transform } from "sucrase";
import type { Rewritten } from "./compile/edits";

/** Every line stays where it is. An error carries `pos`, its offset in `source`. */
export function stripTypes(source: string): Rewritten {
  const { code, sourceMap } = transform(source, {
    transforms: ["typescript"],
    disableESTransforms: true,
    filePath: "source",
    sourceMapOptions: { compiledFilename: "code" },
  });
  const before = source.split("\n");
  const after = code.split("\n");
  const columns: Rewritten["columns"] = {};
  decode(sourceMap?.mappings ?? "").forEach((segments, index) => {
    if (before[index] === after[index]) return;
    const pairs: [number, number][] = [[0, 0]];
    for (const [generated, , line, original] of segments) {
      if (line !== index || original === undefined) continue;
      const last = pairs[pairs.length - 1];
      if (last[0] === generated) last[1] = original;
      else if (last[1] - last[0] !== original - generated) pairs.push([generated, original]);
    }
    columns[index + 1] = pairs;
  });
  return { code, columns };
}
