#!/bin/sh
cat >invite.md <<END
# Retrospective

When: Friday at 10:00
Where: Birch
END
