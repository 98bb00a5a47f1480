import { useGet } from "../api/hooks";
import type { FunctionSummary } from "../api/types";
import type { Job } from "./types";

/** A job's function may have come inline with the call, or be deleted. */
export function useIsStored(job: Job) {
  const list = useGet<{ functions: FunctionSummary[] }>("v1/functions");
  return { ...list, data: list.data?.functions.some(({ id }) => id === job.function?.id) };
}
