#!/bin/sh
printf "# Release 1.8.4\n\n- No crash on start\n" >NOTES.md
