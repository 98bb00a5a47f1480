name: Order Status
description: Look up an order in an API that uses OAuth client credentials.
parameters:
  properties:
    orderId: {type: string, pattern: "^[A-Za-z0-9-]+$", description: "The order number, such as A-17."}
  required: [orderId]
staticParameters:
  properties:
    apiUrl: {type: string}
    tokenUrl: {type: string}
    clientId: {type: string}
    clientSecret: {type: string, secret: true}
  required: [apiUrl, tokenUrl, clientId, clientSecret]
emittedEvents: [OrderFound, OrderNotFound]
sourceFile: order_status.js

tests:
  - name: finds an order
    parameters: {orderId: A-17}
    staticParameters: &shop
      apiUrl: https://shop.example.com
      tokenUrl: https://login.example.com/token
      clientId: example-client
      clientSecret: example-secret
    mocks:
      - &token
        method: POST
        url: https://login.example.com/token
        body: {access_token: example-token, expires_in: 3600}
      - &order
        url: https://shop.example.com/orders/A-17
        body: {status: shipped, arrives: "2030-01-08"}
    expect:
      response: {status: shipped, arrives: "2030-01-08"}
      event: OrderFound

  - name: gets a new token when the old one was revoked
    parameters: {orderId: A-17}
    staticParameters: *shop
    mocks:
      - *token
      - {url: "https://shop.example.com/orders/A-17", status: 401}
      - *order
    expect: {event: OrderFound}

  - name: says when there is no such order
    parameters: {orderId: B-1}
    staticParameters: *shop
    mocks:
      - *token
      - {url: "https://shop.example.com/orders/B-1", status: 404}
    expect: {event: OrderNotFound}

  - name: fails when the credentials are wrong
    parameters: {orderId: A-17}
    staticParameters: *shop
    mocks:
      - {method: POST, url: "https://login.example.com/token", status: 401, body: {error: invalid_client}}
    expect:
      error: {code: exception}
