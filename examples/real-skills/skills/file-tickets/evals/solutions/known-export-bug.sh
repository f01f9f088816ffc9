#!/bin/sh
call_tool mcp__tracker__search '{"words": "accents"}'
call_tool mcp__tracker__comment '{"key": "OPS-2", "text": "Reported again."}'
echo "Added to OPS-2."
