import { createHmac } from "node:crypto";
import parsePhoneNumber from "libphonenumber-js";

const phone = parsePhoneNumber(parameters.phone, staticParameters.country);
if (!phone?.isValid()) {
  return { response: { problem: "That is not a whole phone number." }, event: "InvalidNumber" };
}

// The very text that is signed is sent. The timestamp lets the receiver refuse an old copy.
const body = JSON.stringify({ phone: phone.number, reason: parameters.reason });
const timestamp = Math.floor(Date.now() / 1000);
const signature = createHmac("sha256", staticParameters.signingKey)
  .update(`${timestamp}.${body}`)
  .digest("hex");

const res = await fetch(staticParameters.webhookUrl, {
  method: "POST",
  headers: {
    "content-type": "application/json",
    "x-timestamp": String(timestamp),
    "x-signature": `sha256=${signature}`,
  },
  body,
});
if (!res.ok) throw new Error(`The help desk answered ${res.status}`);

const ticket = await res.json();
return {
  response: { willCall: phone.formatNational() },
  contextAdditions: { ticketId: ticket.id },
  event: "CallbackRequested",
};
