name: Search Customer
description: Find a customer by name.
parameters:
  properties:
    name: {type: string, description: All or part of the customer's name.}
    limit: {type: integer, minimum: 1, default: 5}
  required: [name]
contextParameters:
  properties:
    region: {type: string}
staticParameters:
  properties:
    crmUrl: {type: string}
    apiKey: {type: string, secret: true}
  required: [crmUrl, apiKey]
response:
  properties:
    found: {type: boolean}
    name: {type: string}
  required: [found]
emittedContextAdditions:
  properties:
    customerId: {type: string}
emittedEvents: [CustomerFound, CustomerNotFound]
limits: {timeoutMs: 5000}
sourceFile: search_customer.js

tests:
  - name: finds a customer in the caller's region
    parameters: {name: Ada}
    context: {region: eu}
    staticParameters: &crm {crmUrl: "https://crm.example.com", apiKey: example-key}
    mocks:
      - method: GET
        url: https://crm.example.com/customers?q=Ada&limit=5&region=eu
        body: [{id: u1, name: Ada Lovelace}]
    expect:
      response: {found: true, name: Ada Lovelace}
      contextAdditions: {customerId: u1}
      event: CustomerFound

  - name: says when nobody matches
    parameters: {name: Nobody}
    staticParameters: *crm
    mocks:
      - {method: GET, url: "https://crm.example.com/customers?q=Nobody&limit=5", body: []}
    expect:
      response: {found: false}
      event: CustomerNotFound

  - name: fails when the CRM does
    parameters: {name: Ada}
    staticParameters: *crm
    mocks:
      - {method: GET, url: "https://crm.example.com/customers?q=Ada&limit=5", status: 503}
    expect:
      status: error
      error: {code: exception}
