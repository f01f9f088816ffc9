"""Agent CLIs and the user's own programs as executors. Only its module knows a program's flags."""
