#!/bin/sh
printf "# Release 2.6.0\n\n- Dark mode\n" >NOTES.md
