name: Verify Caller
description: Check who is calling. They have three tries.
parameters:
  properties:
    zip: {type: string, pattern: '^\d{5}$', description: The ZIP code of the supply address.}
    account:
      type: string
      pattern: '^(\d{4}|\d{8})$'
      description: The account number, or its last four digits if the phone number is known.
  required: [zip, account]
contextParameters:
  properties:
    candidate: {type: string}
    failedTries: {type: integer, default: 0}
staticParameters:
  properties:
    apiUrl: {type: string}
    apiKey: {type: string, secret: true}
  required: [apiUrl, apiKey]
emittedContextAdditions:
  properties:
    account: {type: string}
    failedTries: {type: integer}
emittedEvents: [Verified, LockedOut]
sourceFile: verify_caller.js
