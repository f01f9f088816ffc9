"""A skill's stages as plain functions: plan what is missing, buy it, render from the store."""
