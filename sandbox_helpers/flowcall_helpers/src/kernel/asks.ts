/** The function's side of the step protocol: what it has asked for, and how it ended. */
import type { Asked, Outcome } from "kernel";
import { join, table, unthenable } from "../shared/intact";
import { now } from "./clock";
import { encode } from "./json";
import { load } from "./loader";

const waiting = table<(outcome: Outcome) => void>();
let lastId = 0;
let asked = "";
let withdrawn = "";
let ending = "";

/** The addresses of the `scope` calls that are under way. */
export const scopes: string[] = [];

export function begin(kind: string, request: unknown, settle: (outcome: Outcome) => void): number {
  const ask = encode({ id: lastId + 1, kind, request, scope: join(scopes, "/"), time: now() });
  asked += asked ? `,${ask}` : ask;
  waiting[++lastId] = settle;
  return lastId;
}

export function withdraw(id: number): void {
  if (waiting[id]) withdrawn += withdrawn ? `,${id}` : id;
  delete waiting[id];
}

export function ask<T>(kind: string, request: unknown): Asked<T> {
  // Taken now, while the author's line is still on the stack.
  const origin = new Error();
  let cancel!: (reason: unknown) => void;
  const outcome = new Promise<T>((resolve, reject) => {
    const id = begin(kind, request, ({ value, error }) => {
      if (!error) resolve(unthenable(value as T));
      else reject(load<typeof import("../modules/failure")>("failure").askError(error, origin));
    });
    cancel = (reason) => {
      withdraw(id);
      reject(reason);
    };
  });
  return { outcome, cancel };
}

export function deliver(outcome: Outcome): void {
  const settle = waiting[outcome.id];
  delete waiting[outcome.id];
  if (!ending) settle?.(outcome);
}

/** Records how the call ended, as JSON. Only the first ending counts. */
export function end(json: string): void {
  ending ||= json;
}

/** It has ended, or waits for nothing that the host could settle. */
export function isOver(): boolean {
  if (!ending) for (const _ in waiting) return false;
  return true;
}

/**
 * The step's output as JSON: any ending, the new asks, the withdrawn ones, and `more` members.
 * The ending is first because the sandbox's guest.py looks for it there.
 */
export function flush(more: string): string {
  const output = `{"end":${ending || null},"asks":[${asked}],"withdrawn":[${withdrawn}]${more}}`;
  asked = withdrawn = "";
  return output;
}

/** What the kernel and the helpers know of the program that is running. */
export const running: typeof import("kernel").program = {
  addresses: [],
  code: "",
  replaying: false,
  beforeReturn: undefined,
};
