name: Pay Bill
description: Take a card payment. It asks the caller for the card, and has them confirm the amount.
parameters:
  properties:
    dollars: {type: number, minimum: 1, maximum: 5000}
  required: [dollars]
contextParameters:
  properties:
    account: {type: string}
  required: [account]
staticParameters:
  properties:
    apiUrl: {type: string}
    apiKey: {type: string, secret: true}
  required: [apiUrl, apiKey]
emittedContextAdditions:
  properties:
    paymentId: {type: string}
emittedEvents: [Paid]
sourceFile: pay_bill.js
