const { apiUrl, tokenUrl, clientId, clientSecret } = staticParameters;
const client = { tokenUrl, clientId, clientSecret, scope: "orders.read" };
const getOrder = (token) =>
  fetch(`${apiUrl}/orders/${encodeURIComponent(parameters.orderId)}`, {
    headers: { authorization: `Bearer ${token}` },
  });

// The worker caches the token, so most calls make no request for it.
const token = await oauth.token(client);
let res = await getOrder(token);
if (res.status === 401) {
  res = await getOrder(await oauth.token({ ...client, rejectedToken: token }));
}

if (res.status === 404) return { response: { status: "unknown" }, event: "OrderNotFound" };
if (!res.ok) throw new Error(`The shop answered ${res.status}`);
const { status, arrives } = await res.json();
return { response: { status, arrives }, event: "OrderFound" };
