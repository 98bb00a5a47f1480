/** Points the clocks inside Intl and Temporal at the host's. */
import { now } from "kernel";

type BuiltIns = typeof globalThis;

function patchIntl(intl: BuiltIns["Intl"]): BuiltIns["Intl"] {
  const { prototype } = intl.DateTimeFormat;
  const boundFormat = Object.getOwnPropertyDescriptor(prototype, "format")?.get;
  const { formatToParts } = prototype;
  Object.defineProperty(prototype, "format", {
    get() {
      const format = boundFormat?.call(this);
      return (date = now()) => format(date);
    },
  });
  prototype.formatToParts = function (date: unknown = now()) {
    return formatToParts.call(this, date as number);
  };
  return intl;
}

function patchTemporal(temporal: BuiltIns["Temporal"]): BuiltIns["Temporal"] {
  const instant = () => temporal.Instant.fromEpochMilliseconds(now());
  const zoned = (zone = "UTC") => instant().toZonedDateTimeISO(zone);
  Object.assign(temporal.Now, {
    instant,
    zonedDateTimeISO: zoned,
    plainDateTimeISO: (zone?: string) => zoned(zone).toPlainDateTime(),
    plainDateISO: (zone?: string) => zoned(zone).toPlainDate(),
    plainTimeISO: (zone?: string) => zoned(zone).toPlainTime(),
  });
  return temporal;
}

export { patchIntl as Intl, patchTemporal as Temporal };
