const query = new URLSearchParams({ q: parameters.name, limit: parameters.limit });
if (context.region) query.set("region", context.region);

const res = await fetch(`${staticParameters.crmUrl}/customers?${query}`, {
  headers: { authorization: `Bearer ${staticParameters.apiKey}` },
});
if (!res.ok) throw new Error(`The CRM answered ${res.status}`);

const customers = await res.json();
console.log("customers that match:", customers.length);

const [customer] = customers;
if (!customer) return { response: { found: false }, event: "CustomerNotFound" };
return {
  response: { found: true, name: customer.name },
  contextAdditions: { customerId: customer.id },
  event: "CustomerFound",
};
