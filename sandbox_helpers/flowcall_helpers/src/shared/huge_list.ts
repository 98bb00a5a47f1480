/**
 * Whether `console` leaves out a list's named properties. Finding them means going through every
 * index, which for a downloaded file would use up the function's CPU time.
 */
export function isHugeList(value: object): value is unknown[] {
  return (Array.isArray(value) || ArrayBuffer.isView(value)) && (value as []).length > 1000;
}
