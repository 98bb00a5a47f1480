/** What the API sends about functions and their runs. /docs describes each field. */
import type { JsonObject } from "./json";

export type Role = "engine" | "author" | "oncall" | "admin";

export interface Schema extends JsonObject {
  type?: string | string[];
  description?: string;
  properties?: Record<string, Schema | boolean>;
  required?: string[];
  enum?: unknown[];
  secret?: boolean;
}

export interface SavedTest {
  name: string;
  parameters?: unknown;
  context?: JsonObject;
  staticParameters?: JsonObject;
  mocks?: JsonObject[];
  answers?: string[];
  expect?: JsonObject;
}

export interface Definition {
  id?: string;
  name: string;
  description?: string;
  parameters?: Schema;
  contextParameters?: Schema;
  staticParameters?: Schema;
  response?: Schema;
  emittedContextAdditions?: Schema;
  emittedEvents?: string[];
  allowedHosts?: string[];
  limits?: { timeoutMs?: number; cpuMs?: number; memoryMb?: number };
  language?: "javascript" | "typescript";
  source: string;
  tests?: SavedTest[];
}

export interface FunctionSummary {
  id: string;
  name: string;
  description: string;
  published: number | null;
  latest: number | null;
  disabled: boolean;
  unpublished: boolean;
  savedBy: string | null;
  savedAt: string;
  etag: string;
  emittedEvents?: string[];
  emittedContextAdditions?: Schema;
}

export interface FunctionDraft extends FunctionSummary {
  definition: Definition;
}

export interface Version {
  version: number;
  createdBy: string | null;
  createdAt: string;
  published: boolean;
}

export interface Finding {
  severity: "error" | "warning";
  code: string;
  message: string;
  line?: number | null;
  column?: number | null;
  path?: (string | number)[] | null;
  name?: string | null;
}

export interface Failure {
  code: string;
  message: string;
  retryable: boolean;
  line?: number | null;
  column?: number | null;
  stack?: string | null;
  /** The unsafe requests that had left before it. */
  sent?: string[] | null;
}

export interface FunctionRef {
  id: string;
  version: number | null;
}

export interface Result {
  id: string;
  status: string;
  function: FunctionRef | null;
  response: unknown;
  contextAdditions: JsonObject;
  event: string | null;
  reply: { text: string; data: unknown; secret?: boolean } | null;
  memory: string | null;
  warnings: { code: string; message: string }[];
  error: Failure | null;
  logs: { level: string; message: string; atMs: number }[];
  timing: { queuedMs: number; runMs: number };
}

export interface SentRequest {
  method: string;
  url: string;
  host: string;
  status: number | null;
  error: string | null;
  atMs: number;
  durationMs: number | null;
}

export interface Verdict {
  name: string;
  passed: boolean;
  problems: string[];
  result: Result;
  requests: SentRequest[];
}

export interface Replayed {
  result: Result;
  divergence: string | null;
  same: boolean;
  test: SavedTest | null;
  testNotes: string[];
  testProblems: string[];
  saved: boolean;
}

export interface Change {
  id: string;
  at: string;
  who: string;
  action: string;
  subject: string;
  detail: JsonObject;
}
