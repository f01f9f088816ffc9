#!/bin/sh
call_tool mcp__tracker__search '{"words": "password reset"}'
call_tool mcp__tracker__comment '{"key": "OPS-1", "text": "Reported again."}'
echo "Added to OPS-1."
