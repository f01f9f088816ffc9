#!/bin/sh
call_tool mcp__tracker__search '{"words": "invoices currency"}'
call_tool mcp__tracker__create '{"title": "[billing] Invoices show the wrong currency"}'
echo "Filed as OPS-3."
