"""The only route to paid work."""
