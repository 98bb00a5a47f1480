/** What the API sends about jobs. */
import type { Failure, FunctionRef, Result, SentRequest } from "../api/types";

export interface JobSummary {
  id: string;
  cursor: string;
  endedAt: string;
  status: string;
  function: FunctionRef | null;
  error: Failure | null;
  event: string | null;
  flowId: string | null;
  conversationId: string | null;
  tags: Record<string, string>;
  timing: Result["timing"];
  attempts: number;
  test: boolean;
}

export interface JobList {
  jobs: JobSummary[];
  next: string | null;
}

export interface Job extends JobSummary {
  startedAt: string;
  inputs: { parameters: unknown; context: unknown; staticParameters: unknown };
  result: Result;
  requests: SentRequest[];
  worker: string | null;
  cpuMs: number;
  staticRevision: number | null;
  resumed: boolean;
  unreplayable: string | null;
  source: { firstLine: number; lines: string[] } | null;
}

export interface Latency {
  p50: number;
  p95: number;
}

export interface Bucket {
  start: string;
  count: number;
  errors: number;
  latency: Latency | null;
}

export interface Summary {
  count: number;
  errors: number;
  latency: Latency | null;
  queueWait: Latency | null;
  functions: { function: string | null; version: number | null; count: number; errors: number }[];
  codes: { code: string; count: number }[];
  upstreams: { host: string; status: string; count: number; errors: number }[];
  bucketSeconds: number;
  buckets: Bucket[];
}

export const nameOf = (ref: FunctionRef | null) =>
  ref ? `${ref.id}${ref.version ? `@${ref.version}` : ""}` : "unknown function";
