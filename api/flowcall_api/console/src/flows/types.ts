/** What the API sends about flows and conversations. /docs describes each field. */
import type { JsonObject } from "../api/json";
import type { Failure, FunctionRef, Result } from "../api/types";
import type { Draft } from "../shell/useDraft";

/** As written. The JSON view can put anything in it, so nothing about its shape is assumed. */
export type Flow = JsonObject;
export type FlowEdits = Draft<Flow>;
export type Path = (string | number)[];

export interface Problem {
  severity: "error" | "warning";
  message: string;
  path: Path;
}

export interface FlowSummary {
  id: string;
  name: string;
  description: string;
  version: number;
  states: number;
  functions: string[];
  savedAt: string;
  etag: string;
}

export interface FlowDetail extends Pick<FlowSummary, "id" | "version" | "etag"> {
  definition: Flow;
  problems: Problem[];
}

export interface Step {
  start?: { flow: string; definition?: Flow; context: JsonObject };
  text?: string;
  call?: string;
  parameters?: unknown;
  end?: true;
}

export interface Call {
  id?: string | null;
  status: string;
  function?: FunctionRef | null;
  event?: string | null;
  error?: Failure | null;
  response?: unknown;
  reply?: Result["reply"];
}

export interface Answer {
  state: [topic: string, state: string];
  response: unknown;
  thought: string | null;
  functions: string[];
  context: JsonObject;
  misc: JsonObject;
  ended: boolean;
  calls: Call[];
  warnings: string[];
}
