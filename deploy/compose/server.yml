# A server, and a PHP program that is profiled with no change to it. Open http://localhost:4040.
name: pyrometer

services:
  server:
    build: ../..
    image: pyrometer
    ports: ["127.0.0.1:4040:4040"]
    volumes: ["profiles:/var/lib/pyrometer"]

  shop:
    build:
      context: ../../examples
      dockerfile: shop.Dockerfile
      additional_contexts:
        pyrometer: service:server
    environment:
      PYROMETER_SERVER_ADDRESS: http://server:4040
      PYROMETER_APPLICATION_NAME: shop
    depends_on: [server]

volumes:
  profiles:
