name: Business Hours
description: Say whether the office is open, and when it next opens.
parameters:
  properties:
    at:
      type: string
      description: An ISO 8601 time, in the office's zone unless it has an offset. Now, if left out.
staticParameters:
  properties:
    timeZone: {type: string, default: America/New_York}
    opens: {type: string, default: "09:00"}
    closes: {type: string, default: "17:30"}
    weekdays: {type: array, items: {type: integer}, default: [1, 2, 3, 4, 5], description: Monday is 1.}
    holidays: {type: array, items: {type: string}, default: []}
emittedEvents: [Open, Closed]
language: typescript
sourceFile: business_hours.ts

tests:
  - name: is open on a weekday morning
    parameters: {at: "2030-01-08T14:00:00Z"}
    expect:
      response: {open: true, closesAt: "2030-01-08T17:30:00-05:00"}
      event: Open

  - name: is closed at closing time
    parameters: {at: "2030-01-08T17:30"}
    expect:
      response: {open: false, opensAt: "2030-01-09T09:00:00-05:00"}
      event: Closed

  - name: opens at nine after the weekend when the clocks change
    parameters: {at: "2030-03-08T23:00:00Z"}
    expect:
      response: {opensAt: "2030-03-11T09:00:00-04:00", spoken: "Monday, March 11 at 9:00 AM"}

  - name: skips a holiday, by the office's own date
    parameters: {at: "2029-12-31T23:30:00Z"}
    staticParameters: {timeZone: Asia/Tokyo, holidays: ["2030-01-01"]}
    expect:
      response: {opensAt: "2030-01-02T09:00:00+09:00"}
