const TRIES = 3;
if (context.failedTries >= TRIES) return { response: { verified: false }, event: "LockedOut" };

const account = context.candidate?.endsWith(parameters.account)
  ? context.candidate
  : parameters.account;
const res = await fetch(`${staticParameters.apiUrl}/verifications`, {
  method: "POST",
  headers: {
    authorization: `Bearer ${staticParameters.apiKey}`,
    "content-type": "application/json",
  },
  body: JSON.stringify({ account, zip: parameters.zip }),
});
if (!res.ok) throw new Error(`The verification answered ${res.status}`);

const { verified, name } = await res.json();
if (verified) {
  return { response: { verified, name }, contextAdditions: { account }, event: "Verified" };
}
const failedTries = context.failedTries + 1;
return {
  response: { verified, triesLeft: TRIES - failedTries },
  contextAdditions: { failedTries },
  event: failedTries === TRIES ? "LockedOut" : undefined,
};
