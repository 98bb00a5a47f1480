name: Start Booking
description: Call this when the caller needs someone to come round.
emittedEvents: [BookingStarted]
source: |
  return { event: "BookingStarted" };
