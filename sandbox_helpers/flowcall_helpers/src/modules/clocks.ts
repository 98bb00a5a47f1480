/** Points the clocks inside Intl and Temporal at the host's. */
import { now } from "kernel";

type BuiltIns = typeof globalThis;

export function patchIntl(intl: BuiltIns["Intl"]): BuiltIns["Intl"] {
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

/** An object with hidden members and a tag, as a built-in namespace is. */
function namespace(tag: string, members: Record<string, unknown>): object {
  const made = Object.defineProperty({}, Symbol.toStringTag, { value: tag, configurable: true });
  for (const [name, value] of Object.entries(members)) {
    Object.defineProperty(made, name, { value, writable: true, configurable: true });
  }
  return made;
}

/** V8's own classes, each reached through a value of its kind, and a `Now` of ours. */
export function makeTemporal(anyDate: Date): object {
  const moment = anyDate.toTemporalInstant();
  const place = moment.toZonedDateTimeISO("UTC");
  const day = place.toPlainDate();
  const Instant = moment.constructor as BuiltIns["Temporal"]["Instant"];
  const instant = () => Instant.fromEpochMilliseconds(now());
  const zoned = (zone = "UTC") => instant().toZonedDateTimeISO(zone);
  return namespace("Temporal", {
    Now: namespace("Temporal.Now", {
      instant,
      timeZoneId: () => "UTC",
      plainDateTimeISO: (zone?: string) => zoned(zone).toPlainDateTime(),
      zonedDateTimeISO: zoned,
      plainDateISO: (zone?: string) => zoned(zone).toPlainDate(),
      plainTimeISO: (zone?: string) => zoned(zone).toPlainTime(),
    }),
    PlainDate: day.constructor,
    PlainTime: place.toPlainTime().constructor,
    PlainDateTime: place.toPlainDateTime().constructor,
    ZonedDateTime: place.constructor,
    Duration: moment.until(moment).constructor,
    Instant,
    PlainYearMonth: day.toPlainYearMonth().constructor,
    PlainMonthDay: day.toPlainMonthDay().constructor,
  });
}
