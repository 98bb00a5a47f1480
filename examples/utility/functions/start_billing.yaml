name: Start Billing
description: Call this when the caller asks about a bill or wants to pay.
emittedEvents: [BillingStarted]
source: |
  return { event: "BillingStarted" };
