name: Book Visit
description: Book a visit. It offers the free times to the caller, and has them confirm one.
parameters:
  properties:
    reason: {type: string, enum: [repair, meter reading]}
  required: [reason]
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
    visitId: {type: string}
emittedEvents: [Booked]
sourceFile: book_visit.js
