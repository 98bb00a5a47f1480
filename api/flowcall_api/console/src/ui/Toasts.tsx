import { signal } from "@preact/signals";

const shown = signal<string | null>(null);
let timer: number | undefined;

/** Confirms something for a few seconds. An error belongs beside its cause, in a Note. */
export function toast(message: string) {
  shown.value = message;
  clearTimeout(timer);
  timer = setTimeout(() => {
    shown.value = null;
  }, 4000);
}

export function Toasts() {
  return (
    <div class="toasts" role="status">
      {shown.value && <p>{shown.value}</p>}
    </div>
  );
}
