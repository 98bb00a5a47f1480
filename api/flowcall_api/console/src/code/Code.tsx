import { highlightCode } from "@lezer/highlight";
import { parser } from "@lezer/javascript";
import type { ComponentChild } from "preact";
import { useMemo } from "preact/hooks";
import { highlighter } from "./highlighter";

const typescript = parser.configure({ dialect: "ts" });

function colouredLines(source: string): ComponentChild[][] {
  const lines: ComponentChild[][] = [[]];
  highlightCode(
    source,
    typescript.parse(source),
    highlighter,
    (text, classes) => lines.at(-1)?.push(classes ? <span class={classes}>{text}</span> : text),
    () => lines.push([]),
  );
  return lines;
}

interface Props {
  source: string;
  /** Numbers the lines, from this one. */
  firstLine?: number;
  failingLine?: number | null;
}

/** JavaScript to read, without the weight of the editor. */
export function Code({ source, firstLine, failingLine }: Props) {
  const lines = useMemo(() => colouredLines(source), [source]);
  return (
    <pre class="code">
      {lines.map((parts, at) => {
        const number = firstLine && firstLine + at;
        const Line = number && number === failingLine ? "mark" : "span";
        return (
          <Line key={at} class="line" data-number={number}>
            <span>
              {parts}
              {"\n"}
            </span>
          </Line>
        );
      })}
    </pre>
  );
}
