import { DateTime } from "luxon";

export default function (input: FunctionInput<{ at?: string }>): FunctionOutput {
  const { timeZone: zone, opens, closes, weekdays, holidays } = input.staticParameters;
  const { at } = input.parameters;
  const now = at ? DateTime.fromISO(at, { zone }) : DateTime.now().setZone(zone);
  if (!now.isValid) throw new Error(now.invalidExplanation);

  const exact = { suppressMilliseconds: true };
  for (let days = 0; days <= 366; days++) {
    // Days are added on the calendar, since one may have 23 or 25 hours.
    const day = now.plus({ days });
    if (!weekdays.includes(day.weekday) || holidays.includes(day.toISODate())) continue;
    const [start, end] = [opens, closes].map((time: string) =>
      DateTime.fromISO(`${day.toISODate()}T${time}`, { zone }),
    );
    if (now < start) {
      const spoken = start.toFormat("cccc, LLLL d 'at' h:mm a");
      return { response: { open: false, opensAt: start.toISO(exact), spoken }, event: "Closed" };
    }
    if (now < end) return { response: { open: true, closesAt: end.toISO(exact) }, event: "Open" };
  }
  return { response: { open: false }, event: "Closed" };
}
