import type { ComponentChildren } from "preact";
import { useId } from "preact/hooks";

interface Props<Value extends string> {
  label: string;
  options: Record<Value, ComponentChildren>;
  value: Value;
  onValue(value: NoInfer<Value>): void;
}

const STEPS: Record<string, number> = { ArrowLeft: -1, ArrowRight: 1 };

/** Switches between views. */
export function Tabs<Value extends string>({ label, options, value, onValue }: Props<Value>) {
  const values = Object.keys(options) as Value[];
  const move = (event: KeyboardEvent) => {
    const step = STEPS[event.key];
    if (!step) return;
    const next = (values.indexOf(value) + step + values.length) % values.length;
    onValue(values[next] as Value);
    ((event.currentTarget as Element).children[next] as HTMLElement).focus();
  };
  return (
    <div class="tabs" role="tablist" aria-label={label} onKeyDown={move}>
      {values.map((one) => (
        <button
          key={one}
          type="button"
          role="tab"
          aria-selected={one === value}
          tabIndex={one === value ? 0 : -1}
          onClick={() => onValue(one)}
        >
          {options[one]}
        </button>
      ))}
    </div>
  );
}

/** Picks one of a few settings. */
export function Segments<Value extends string>({ label, options, value, onValue }: Props<Value>) {
  const name = useId();
  return (
    <div class="segments" role="radiogroup" aria-label={label}>
      {(Object.keys(options) as Value[]).map((one) => (
        <label key={one}>
          <input type="radio" name={name} checked={one === value} onChange={() => onValue(one)} />
          {options[one]}
        </label>
      ))}
    </div>
  );
}
