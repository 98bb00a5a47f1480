/** A stored document while it is edited. Neither these edits nor anyone else's get lost. */
import { useEffect, useRef, useState } from "preact/hooks";
import { hasStatus } from "../api/client";
import { changed, isSame, type JsonObject } from "../api/json";
import { toast } from "../ui/Toasts";
import { dropEdits, keepEdits, keptEdits } from "./unsaved";

export interface Stored<T> {
  etag: string;
  document: T;
}

export interface Storage<T> {
  read(): Promise<Stored<T>>;
  /** `guard` is the headers that refuse to overwrite someone else's work. */
  write(document: T, guard: Record<string, string>): Promise<Stored<T>>;
}

export interface Edits<T> {
  base: Stored<T>;
  document: T;
  /** Text that is not JSON yet, by the title of the part that it is for. */
  unfinished: Record<string, string | undefined>;
}

export type Draft<T extends object> = ReturnType<typeof useDraft<T>>;

function isDirty<T extends object>({ base, document, unfinished }: Edits<T>) {
  const [was, now] = [base.document, document] as [JsonObject, JsonObject];
  const differs = Object.keys({ ...was, ...now }).some((key) => !isSame(was[key], now[key]));
  return differs || Object.keys(unfinished).length > 0;
}

const clean = <T>(base: Stored<T>): Edits<T> => ({ base, document: base.document, unfinished: {} });

export function useDraft<T extends object>(key: string, loaded: Stored<T>, storage: Storage<T>) {
  const [edits, setEdits] = useState(() => keptEdits<Edits<T>>(key) ?? clean(loaded));
  const [restored, setRestored] = useState(() => !!keptEdits(key));
  /** `theirs` is null if the document has been deleted. */
  const [conflict, setConflict] = useState<{ theirs: Stored<T> | null } | null>(null);
  const now = useRef(edits);

  const update = (changes: Partial<Edits<T>>) => {
    now.current = { ...now.current, ...changes };
    setEdits(now.current);
    if (isDirty(now.current)) keepEdits(key, now.current);
    else dropEdits(key);
  };

  useEffect(
    () => () => {
      if (keptEdits(key)) toast("Your unsaved edits are kept in this tab.");
    },
    [key],
  );

  const write = async (document: T, etag: string | null): Promise<Stored<T> | null> => {
    const before = now.current.document;
    const [part] = Object.keys(now.current.unfinished);
    if (part) throw new Error(`Nothing was saved: the JSON under “${part}” is not valid yet.`);
    try {
      const base = await storage.write(
        document,
        etag ? { "if-match": etag } : { "if-none-match": "*" },
      );
      // What was typed while the request was under way stays.
      update(now.current.document === before ? { base, document: base.document } : { base });
      setRestored(false);
      setConflict(null);
      return base;
    } catch (error) {
      if (!hasStatus(error, 412)) throw error;
      const theirs = await storage.read().catch((failure) => {
        if (hasStatus(failure, 404)) return null;
        throw failure;
      });
      setConflict({ theirs });
      return null;
    }
  };

  return {
    ...edits,
    dirty: isDirty(edits),
    restored: restored && isDirty(edits),
    conflict,
    /** `undefined` removes a key. */
    change(changes: Partial<T> | ((document: T) => Partial<T>)) {
      const { document } = now.current;
      update({
        document: changed(document, typeof changes === "function" ? changes(document) : changes),
      });
    },
    replace: (document: T) => update({ document, unfinished: {} }),
    /** The props that tie a JsonEditor to this draft. */
    unfinishedAt: (part: string) => ({
      unfinished: edits.unfinished[part],
      onUnfinished: (text: string | undefined) =>
        update({ unfinished: changed(now.current.unfinished, { [part]: text }) }),
    }),
    /** What is stored afterwards, or null if a conflict has to be settled first. */
    async save() {
      const { base, document } = now.current;
      return isDirty(now.current) ? write(document, base.etag) : base;
    },
    saveOverConflict: (document: T) => write(document, conflict?.theirs?.etag ?? null),
    closeConflict: () => setConflict(null),
    async discard() {
      update(clean(await storage.read()));
      setRestored(false);
      setConflict(null);
    },
  };
}
