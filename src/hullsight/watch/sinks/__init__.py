"""Where events go from the store: files, MQTT brokers and webhooks."""
