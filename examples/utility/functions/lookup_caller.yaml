name: Lookup Caller
description: Finds the account of the number that is calling. A number can be faked, so it proves nothing.
contextParameters:
  properties:
    callerNumber: {type: string}
staticParameters:
  properties:
    apiUrl: {type: string}
    apiKey: {type: string, secret: true}
  required: [apiUrl, apiKey]
emittedContextAdditions:
  properties:
    candidate: {type: string}
source: |
  if (!context.callerNumber) return { response: { known: false } };
  const query = new URLSearchParams({ number: context.callerNumber });
  const res = await fetch(`${staticParameters.apiUrl}/callers?${query}`, {
    headers: { authorization: `Bearer ${staticParameters.apiKey}` },
  });
  if (res.status === 404) return { response: { known: false } };
  if (!res.ok) throw new Error(`The caller look-up answered ${res.status}`);
  return { response: { known: true }, contextAdditions: { candidate: (await res.json()).account } };
