/** The measures of `console`'s output. */

export const LINE_WIDTH = 80;
export const MAX_ITEMS = 100;

/**
 * Whether `console` leaves out a list's named properties. Finding them means going through every
 * index, which for a downloaded file would use up the function's CPU time.
 */
export function isHugeList(value: object): value is unknown[] {
  return (Array.isArray(value) || ArrayBuffer.isView(value)) && (value as []).length > 1000;
}
