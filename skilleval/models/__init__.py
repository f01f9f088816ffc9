"""Hosted and local models, retries and prices. The only importer of litellm."""
