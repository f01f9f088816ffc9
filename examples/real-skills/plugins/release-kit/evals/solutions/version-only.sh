#!/bin/sh
python3 "$CLAUDE_PLUGIN_ROOT/scripts/next_version.py" 3.0.7 feature
