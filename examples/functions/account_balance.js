import { XMLBuilder, XMLParser } from "fast-xml-parser";

const { serviceUrl, username, password } = staticParameters;

// The builder escapes values, which a template string would not.
const envelope = new XMLBuilder({ ignoreAttributes: false }).build({
  "s:Envelope": {
    "@_xmlns:s": "http://schemas.xmlsoap.org/soap/envelope/",
    "s:Body": {
      GetBalance: { "@_xmlns": "urn:example:billing", Account: context.accountNumber },
    },
  },
});

const res = await fetch(serviceUrl, {
  method: "POST",
  headers: {
    authorization: `Basic ${Buffer.from(`${username}:${password}`).toString("base64")}`,
    "content-type": "text/xml; charset=utf-8",
    soapaction: '"urn:example:billing/GetBalance"',
  },
  body: envelope,
});

// Values stay text, or 120.50 would become 120.5. A fault comes with status 500.
const parser = new XMLParser({
  removeNSPrefix: true,
  ignoreAttributes: false,
  parseTagValue: false,
});
const { Fault, GetBalanceResponse } = parser.parse(await res.text()).Envelope?.Body ?? {};
if (Fault?.faultcode.endsWith("UnknownAccount")) return { event: "AccountNotFound" };
if (Fault) throw new Error(`The billing service failed: ${Fault.faultstring}`);
if (!GetBalanceResponse) throw new Error(`The billing service answered ${res.status}`);

const { "#text": amount, "@_currency": currency } = GetBalanceResponse.Amount;
return { response: { amount, currency }, event: "BalanceFound" };
