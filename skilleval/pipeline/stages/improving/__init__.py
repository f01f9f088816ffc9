"""The stages that improve a skill, and those that learn from the attempts."""
