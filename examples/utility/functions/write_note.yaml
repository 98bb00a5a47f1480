name: Write Note
description: Leaves the wrap-up note, however the call ended.
contextParameters:
  properties:
    callerNumber: {type: string}
    account: {type: string}
    paymentId: {type: string}
    visitId: {type: string}
    leakId: {type: string}
    state: {type: string}
    endReason: {type: string}
staticParameters:
  properties:
    apiUrl: {type: string}
    apiKey: {type: string, secret: true}
  required: [apiUrl, apiKey]
source: |
  const summary = [
    context.account ? "Verified." : "Not verified.",
    context.paymentId && `Paid (${context.paymentId}).`,
    context.visitId && `Booked a visit (${context.visitId}).`,
    context.leakId && `Reported a leak (${context.leakId}).`,
    `${context.endReason === "idle" ? "Fell silent" : "Ended"} in ${context.state}.`,
  ].filter(Boolean).join(" ");
  const res = await fetch(`${staticParameters.apiUrl}/notes`, {
    method: "POST",
    headers: {
      authorization: `Bearer ${staticParameters.apiKey}`,
      "content-type": "application/json",
      "idempotency-key": call.idempotencyKey,
    },
    body: JSON.stringify({ number: context.callerNumber, account: context.account, summary }),
  });
  if (!res.ok) throw new Error(`The note answered ${res.status}`);
