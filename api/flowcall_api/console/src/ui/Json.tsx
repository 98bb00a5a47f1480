import { useMemo, useState } from "preact/hooks";
import { pretty } from "../api/json";
import { Button, CopyButton } from "./Button";
import { count } from "./format";

const SHOWN_AT_FIRST = 20_000;
const TOKEN = /("(?:[^"\\]|\\.)*":?|-?\d[\d.e+-]*|true|false|null)/;

function kindOf(token: string) {
  if (token.endsWith(":")) return "tok-propertyName";
  return token.startsWith('"') ? "tok-string" : "tok-number";
}

export function Json({ value, label }: { value: unknown; label: string }) {
  const text = useMemo(() => pretty(value), [value]);
  const [whole, setWhole] = useState(false);
  const isLong = text.length > SHOWN_AT_FIRST;
  return (
    <div class="json">
      <pre>
        {isLong
          ? text.slice(0, whole ? undefined : SHOWN_AT_FIRST)
          : text.split(TOKEN).map((part, at) =>
              at % 2 ? (
                <span key={at} class={kindOf(part)}>
                  {part}
                </span>
              ) : (
                part
              ),
            )}
      </pre>
      <CopyButton text={text} label={`Copy ${label}`} />
      {isLong && !whole && (
        <Button small onClick={() => setWhole(true)}>
          Show all {count(text.length)} characters
        </Button>
      )}
    </div>
  );
}
