name: Request Callback
description: Ask for a call back, through a webhook that checks an HMAC signature.
parameters:
  properties:
    phone: {type: string, description: The number to call.}
    reason: {type: string, default: ""}
  required: [phone]
staticParameters:
  properties:
    webhookUrl: {type: string}
    signingKey: {type: string, secret: true}
    country: {type: string, default: US, description: For numbers without a country code.}
  required: [webhookUrl, signingKey]
emittedContextAdditions:
  properties:
    ticketId: {type: string}
emittedEvents: [CallbackRequested, InvalidNumber]
sourceFile: request_callback.js

tests:
  - name: opens a ticket
    parameters: {phone: (202) 555-0123, reason: billing}
    staticParameters: &desk {webhookUrl: "https://desk.example.com/callbacks", signingKey: example-key}
    mocks:
      - {method: POST, url: "https://desk.example.com/callbacks", status: 201, body: {id: T-1}}
    expect:
      response: {willCall: (202) 555-0123}
      contextAdditions: {ticketId: T-1}
      event: CallbackRequested

  - name: sends nothing for a number that is too short
    parameters: {phone: "555"}
    staticParameters: *desk
    expect: {event: InvalidNumber}

  - name: does not claim to know when the answer is lost
    parameters: {phone: "+12025550123"}
    staticParameters: *desk
    mocks:
      - {method: POST, url: "https://desk.example.com/callbacks", fail: reset}
    expect:
      error: {code: outcome_unknown, retryable: false}
