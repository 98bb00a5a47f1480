name: Report Leak
description: Tells the emergency team what is known of the caller, verified or not.
contextParameters:
  properties:
    callerNumber: {type: string}
    candidate: {type: string}
    account: {type: string}
staticParameters:
  properties:
    apiUrl: {type: string}
    apiKey: {type: string, secret: true}
  required: [apiUrl, apiKey]
emittedContextAdditions:
  properties:
    leakId: {type: string}
limits: {timeoutMs: 2000}  # the caller is waiting to be told to leave
source: |
  const res = await fetch(`${staticParameters.apiUrl}/leaks`, {
    method: "POST",
    headers: {
      authorization: `Bearer ${staticParameters.apiKey}`,
      "content-type": "application/json",
      "idempotency-key": call.idempotencyKey,
    },
    body: JSON.stringify({ number: context.callerNumber, account: context.account ?? context.candidate }),
  });
  if (!res.ok) throw new Error(`The emergency desk answered ${res.status}`);
  return { contextAdditions: { leakId: (await res.json()).id } };
