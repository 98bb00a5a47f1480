import { effect, signal } from "@preact/signals";

const STORED_THEME = "flowcall.theme";

/** `system`, `light` or `dark`. */
export const theme = signal(localStorage.getItem(STORED_THEME) ?? "system");

effect(() => {
  document.documentElement.dataset.theme = theme.value;
  localStorage.setItem(STORED_THEME, theme.value);
});
