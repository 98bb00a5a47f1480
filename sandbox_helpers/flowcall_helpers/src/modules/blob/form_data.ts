import { Pairs, withPair } from "../../shared/pairs";
import { defineInterface, wellFormed } from "../../shared/web_interface";
import { Blob, File } from "./blob";

type Entry = [string, string | File];

function makeEntry(name: unknown, value: unknown, filename?: string): Entry {
  if (!(value instanceof Blob)) {
    if (filename === undefined) return [wellFormed(name), wellFormed(value)];
    throw new TypeError("A value with a file name must be a Blob: new Blob([value])");
  }
  if (value instanceof File && filename === undefined) return [wellFormed(name), value];
  return [wellFormed(name), new File([value], filename ?? "blob", value)];
}

export class FormData extends Pairs<string | File> {
  #list: Entry[] = [];

  constructor(form?: unknown) {
    if (form !== undefined) throw new TypeError("FormData takes no argument. Use append()");
    super();
  }

  append(name: string, value: unknown, filename?: string): void {
    this.#list.push(makeEntry(name, value, filename));
  }

  set(name: string, value: unknown, filename?: string): void {
    this.#list = withPair(this.#list, makeEntry(name, value, filename));
  }

  delete(name: string): void {
    const unwanted = wellFormed(name);
    this.#list = this.#list.filter(([had]) => had !== unwanted);
  }

  get(name: string): string | File | null {
    return this.getAll(name)[0] ?? null;
  }

  getAll(name: string): (string | File)[] {
    const wanted = wellFormed(name);
    return this.#list.filter(([had]) => had === wanted).map(([, value]) => value);
  }

  has(name: string): boolean {
    return this.get(name) !== null;
  }

  *entries(): IterableIterator<Entry> {
    for (let index = 0; index < this.#list.length; index++) yield [...this.#list[index]];
  }
}

defineInterface(FormData, "FormData", (form, show) => {
  const named = Array.from(new Set(form.keys()), (name) => {
    const values = form.getAll(name);
    return [name, values.length > 1 ? values : values[0]];
  });
  return show(Object.fromEntries(named));
});
