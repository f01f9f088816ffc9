#!/bin/sh
cat >invite.md <<END
# Design review

When: Tuesday at 14:00
Where: Juniper
END
