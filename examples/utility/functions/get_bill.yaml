name: Get Bill
description: What the caller owes, by when, and how much gas they used.
contextParameters:
  properties:
    account: {type: string}
  required: [account]
staticParameters:
  properties:
    apiUrl: {type: string}
    apiKey: {type: string, secret: true}
  required: [apiUrl, apiKey]
source: |
  const res = await fetch(`${staticParameters.apiUrl}/accounts/${encodeURIComponent(context.account)}/bill`, {
    headers: { authorization: `Bearer ${staticParameters.apiKey}` },
  });
  if (!res.ok) throw new Error(`The bill answered ${res.status}`);
  const { dueCents, dueDate, therms } = await res.json();
  const due = (dueCents / 100).toLocaleString("en-US", { style: "currency", currency: "USD" });
  return { response: { due, dueDate, therms } };
